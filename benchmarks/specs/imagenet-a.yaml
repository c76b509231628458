name: imagenet-a
title: ImageNet-A
aliases: [in-a]
split: B0I20
counts: {classes: 200, train: 5981, test: 1519}
download:
  filename: ina.zip
  url: https://drive.google.com/file/d/19l52ua_vvTtttgVRziCZJjal0TPE9f2p/view
  md5: 7f4aaf0b1532b7a0bd670822c152d3c5
source: >-
  ImageNet-A (Hendrycks et al., 2021). The split is that of Zhou et al. (RevisitingCIL).
home_page: https://github.com/zhoudw-zdw/RevisitingCIL
terms: >-
  Its repository is under the MIT licence, which may not cover the images. Do not redistribute.
# ImageNet-R's, since C3Box has none for it.
templates:
  - itap of a {}.
  - a bad photo of the {}.
  - a origami {}.
  - a photo of the large {}.
  - a {} in a video game.
  - art of the {}.
  - a photo of the small {}.
