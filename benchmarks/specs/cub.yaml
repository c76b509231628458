name: cub
title: CUB
aliases: [cub200, cub-200-2011]
split: B0I10
counts: {classes: 200, train: 9430, test: 2358}
download:
  filename: cub.zip
  url: https://drive.google.com/file/d/1XbUpnWpJPnItt5zQ6sHJnsjPncnNLvWb/view
  md5: 85e342a2d5f941e740193602057df7a5
source: >-
  CUB-200-2011 (Wah et al., 2011). The split is that of Zhou et al. (RevisitingCIL).
home_page: https://github.com/zhoudw-zdw/RevisitingCIL
terms: >-
  Reported to be for non-commercial research. Its images overlap with ImageNet's. Do not redistribute.
# As in LAMDA-CL/C3Box at 1378ab2.
templates:
  - a photo of a {}, a type of bird.
