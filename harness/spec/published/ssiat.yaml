title: SSIAT
family: Adapters
year: 2024
evidence:
  reference: HAIV-Lab/SSIAT at 3f1f00d
  steps: to a relative 2e-4
  paper_read: part
sources:
  - source: the SSIAT paper (Tan et al., CVPR 2024)
    weights: vit_base_patch16_224.augreg_in21k
    views: ours
    order: apparently a mean over three orders
    figures:
      - {bench: cifar100, split: B0I10, average: 94.35, last: 91.35}
      - {bench: imagenet-r, split: B0I20, average: 83.63, last: 79.38}
      - {bench: imagenet-a, split: B0I20, average: 70.83, last: 62.43}
  - source: RSIAT's main table (Zhao et al., CVPR 2026)
    weights: vit_base_patch16_224.augreg_in21k
    views: unknown
    order: unknown
    figures:
      - {bench: omnibenchmark, split: B0I30, average: 84.31}
      - {bench: cub, split: B0I10, average: 93.38}
      - {bench: vtab, split: B0I10, average: 94.21}
