name: vtab
title: VTAB
aliases: [vtab-cil]
split: B0I10
shuffle_classes: false  # each task is one domain
counts: {classes: 50, train: 1796, test: 8619}
download:
  filename: vtab.zip
  url: https://drive.google.com/file/d/1xUiwlnx4k0oDhYi26KL5KwrCAya-mvJ_/view
  md5: a9c37bde6105a2516c900b0c33a437c1
source: >-
  Five domains from VTAB (Zhai et al., 2019). The split is that of Zhou et al. (RevisitingCIL).
home_page: https://github.com/zhoudw-zdw/RevisitingCIL
terms: >-
  Each of the five source data sets has its own terms. Do not redistribute.
