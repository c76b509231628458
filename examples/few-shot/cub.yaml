# Copy data/index_list/ from github.com/icoz69/CEC-CVPR2021 to beside this file.
name: cub-few-shot
title: CUB, 5-shot
sessions: index_list/cub200
split: B100I10
shots: 5
train: "**/train_test_split.txt"  # the official split, which is not that of the shipped cub
counts: {classes: 200, train: 5994, test: 5794}
download:
  filename: CUB_200_2011.tgz
  url: https://data.caltech.edu/records/65de6-vp158/files/CUB_200_2011.tgz
  sha256: 0c685df5597a8b24909f6a7c9db6d11e008733779a671760afef78feb49bf081
  size: 1150585339
source: CUB-200-2011 (Wah et al., 2011), with the session lists of TOPIC and CEC.
terms: Reported to be for non-commercial research. Its images overlap with ImageNet's. Do not redistribute.
