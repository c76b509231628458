title: RanPAC
family: Frozen features
year: 2023
evidence:
  reference: RanPAC/RanPAC at 012927f
  steps: to a relative 1e-3
  paper_read: no
sources:
  - source: RSIAT's main table (Zhao et al., CVPR 2026)
    weights: vit_base_patch16_224.augreg_in21k
    views: unknown
    order: unknown
    note: it appears to be assembled from two sources, which differ by 5 points on ImageNet-A
    figures:
      - {bench: cifar100, split: B0I10, average: 94.35}
      - {bench: imagenet-r, split: B0I20, average: 82.98}
      - {bench: imagenet-a, split: B0I20, average: 69.32}
      - {bench: omnibenchmark, split: B0I30, average: 85.95}
      - {bench: cub, split: B0I10, average: 93.13}
      - {bench: vtab, split: B0I10, average: 92.56}
