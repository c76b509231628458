title: SimpleCIL
family: Frozen features
year: 2023
evidence:
  reference: sun-hailong/LAMDA-PILOT at 2647455
  paper_read: no
  differences: []
sources:
  - source: the main tables of the EASE (Zhou et al., CVPR 2024) and MOS (Sun et al., AAAI 2025) papers
    weights: vit_base_patch16_224.augreg_in21k
    views: ours
    order: 1993
    figures:
      - {bench: imagenet-r, split: B0I20, average: 61.26, last: 54.55}
      - {bench: imagenet-a, split: B0I20, average: 59.77, last: 48.91}
      - {bench: omnibenchmark, split: B0I30, average: 79.34, last: 73.15}
      - {bench: cub, split: B0I10, average: 92.20, last: 86.73}
      - {bench: vtab, split: B0I10, average: 85.99, last: 84.38}
      - {bench: cifar100, split: B0I5, average: 87.57, last: 81.26}
  - source: the log in zhoudw-zdw/RevisitingCIL at a2e6b71
    weights: vit_base_patch16_224.augreg_in21k
    views: ours
    order: 1993
    kind: log
    figures:
      - {bench: cifar100, split: B0I5, average: 87.57, last: 81.28,
         accuracy: "97.8 95.0 94.0 92.2 92.08 91.77 89.74 89.1 88.16 87.18 85.45 85.42 84.98 85.04 83.81 82.52 82.14
           81.76 81.91 81.28"}
  - source: RanPAC/RanPAC at 012927f, paper_tables
    weights: vit_base_patch16_224.augreg_in21k
    views: centre
    order: 1993
    bench: cifar100
    split: B0I10
    kind: ablation
    figures:
      - {last: 83.4, variant: SimpleCIL, settings: {}}
  - source: DUCT's Table 1 (Zhou et al., CVPR 2025)
    weights: vit_base_patch16_224.augreg_in21k_ft_in1k
    views: ImageNet's statistics, crops from 8% and a bilinear resize
    order: a mean over five orders
    scenario: domain-incremental, pairs
    split: DUCT's protocol
    figures:
      - {bench: office-home, average: 75.69, last: 75.72}
      - {bench: domainnet, average: 42.95, last: 44.08}
      - {bench: core50, average: 70.92, last: 74.80}
  - source: RanPAC/RanPAC at 012927f, paper_tables
    weights: vit_base_patch16_224.augreg_in21k_ft_in1k
    views: ours
    order: one order
    scenario: domain-incremental, shared
    split: RanPAC's protocol
    figures:
      - {bench: domainnet, last: 46.4}
      - {bench: core50, last: 80.4}
  - source: Table 1 of "Visual Branch Is What You Need for CLIP-Based Class-Incremental Learning"
    weights: vit_base_patch16_clip_224.laion400m_e32
    views: resized to a square
    order: 1993
    figures:
      - {bench: cifar100, split: B0I10, average: 84.15, last: 76.63}
      - {bench: imagenet-r, split: B0I20, average: 81.06, last: 74.48}
      - {bench: cub, split: B0I20, average: 83.81, last: 77.52}
