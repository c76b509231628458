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
terms: >-
  Its repository is under the MIT licence, which may not cover the images. Do not redistribute.
