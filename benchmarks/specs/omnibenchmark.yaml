name: omnibenchmark
title: OmniBenchmark
aliases: [omni, omnibench]
split: B0I30
counts: {classes: 300, train: 89697, test: 5985}
download:
  filename: omnibenchmark.zip
  url: https://drive.google.com/file/d/1AbCP3zBMtv_TDXJypOCnOgX8hJmvJm3u/view
  md5: f1c30808a707f9197c6c811ea52e5cbb
source: >-
  A sample of OmniBenchmark (Zhang et al., 2022). The split is that of Zhou et al. (RevisitingCIL).
home_page: https://github.com/zhoudw-zdw/RevisitingCIL
terms: >-
  CC BY-NC-ND 4.0.
