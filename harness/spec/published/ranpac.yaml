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
  - source: RanPAC/RanPAC at 012927f, paper_tables
    weights: vit_base_patch16_224.augreg_in21k
    views: centre
    order: 1993
    bench: cifar100
    split: B0I10
    kind: ablation
    figures:
      - {last: 87.0, variant: "RanPAC, no adapter or projection", settings: {epochs: 0, projection_dim: 0}}
      - {last: 89.0, variant: "RanPAC, no adapter", settings: {epochs: 0}}
      - {last: 92.2, variant: RanPAC, settings: {}}
  - source: DUCT's Table 1 (Zhou et al., CVPR 2025)
    weights: vit_base_patch16_224.augreg_in21k_ft_in1k
    views: ImageNet's statistics, crops from 8% and a bilinear resize
    order: a mean over five orders
    scenario: domain-incremental, pairs
    split: DUCT's protocol
    note: probably without tuning
    figures:
      - {bench: office-home, average: 82.30, last: 82.28}
      - {bench: domainnet, average: 55.20, last: 54.80}
      - {bench: core50, average: 79.16, last: 81.38}
  - source: RanPAC/RanPAC at 012927f, paper_tables
    weights: vit_base_patch16_224.augreg_in21k_ft_in1k
    views: ours
    order: one order
    scenario: domain-incremental, shared
    split: RanPAC's protocol
    figures:
      - {bench: domainnet, last: 66.6}
      - {bench: core50, last: 96.7}
  - source: Table 1 of "Visual Branch Is What You Need for CLIP-Based Class-Incremental Learning"
    weights: vit_base_patch16_clip_224.laion400m_e32
    views: resized to a square
    order: 1993
    figures:
      - {bench: cifar100, split: B0I10, average: 89.3, last: 83.18}
      - {bench: imagenet-r, split: B0I20, average: 85.19, last: 79.78}
      - {bench: cub, split: B0I20, average: 86.81, last: 80.49}
