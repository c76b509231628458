name: imagenet-r
title: ImageNet-R
aliases: [in-r]
split: B0I20
counts: {classes: 200, train: 24000, test: 6000}
other_splits:
  - name: the split of CODA-Prompt and Mammoth
    test_counts: [43, 59, 43, 18, 41, 35, 42, 13]  # from n01443537 to n01534433
download:
  filename: imagenet-r.zip
  url: https://drive.google.com/file/d/1SG4TbiL8_DooekztyCVK8mPmfhMo8fkR/view
  md5: 730aa3fb9c7d2ec0b6381c6b23040681
source: >-
  ImageNet-R (Hendrycks et al., 2021). The split is that of Zhou et al. (RevisitingCIL).
home_page: https://github.com/zhoudw-zdw/RevisitingCIL
terms: >-
  We found no terms for the images. Do not redistribute.
# As in LAMDA-CL/C3Box at 1378ab2.
templates:
  - itap of a {}.
  - a bad photo of the {}.
  - a origami {}.
  - a photo of the large {}.
  - a {} in a video game.
  - art of the {}.
  - a photo of the small {}.
