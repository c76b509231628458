title: FOSTER
family: Exemplars
year: 2022
evidence:
  reference: sun-hailong/LAMDA-PILOT at 2647455
  paper_read: no
sources:
  - source: Table 2 of the EASE paper (Zhou et al., CVPR 2024)
    weights: vit_base_patch16_224.augreg_in21k
    views: ours
    order: 1993
    exemplars: 20
    figures:
      - {bench: imagenet-r, split: B0I20, average: 81.34, last: 74.48}
      - {bench: cifar100, split: B0I10, average: 89.87, last: 84.91}
