title: CODA-Prompt
family: Prompts
year: 2023
evidence:
  reference: sun-hailong/LAMDA-PILOT at 2647455
  steps: to a relative 2e-4
  paper_read: no
  differences:
    - each task's components are made orthogonal when it begins, not all at the start
    - no orthogonality loss
sources:
  - source: the main table of the MOS paper (Sun et al., AAAI 2025)
    weights: vit_base_patch16_224.augreg_in21k
    views: ours
    order: 1993
    figures:
      - {bench: cifar100, split: B0I5, average: 89.11, last: 81.96, views: probably no crop at test time}
      - {bench: imagenet-r, split: B0I20, average: 77.97, last: 72.27, views: probably bilinear at test time}
      - {bench: imagenet-a, split: B0I20, average: 53.54, last: 42.73}
      - {bench: omnibenchmark, split: B0I30, average: 77.03, last: 68.09}
      - {bench: cub, split: B0I10, average: 84.00, last: 73.37}
      - {bench: vtab, split: B0I10, average: 83.90, last: 83.02}
  - source: the main table of the SSIAT paper (Tan et al., CVPR 2024)
    weights: unknown
    views: unknown
    order: a mean of several runs
    note: its code is unknown, and its ten-task splits are inferred
    figures:
      - {bench: cifar100, split: B0I10, average: 87.71, last: 83.21}
      - {bench: imagenet-r, split: B0I20, average: 78.47, last: 73.31}
      - {bench: imagenet-a, split: B0I20, average: 63.92, last: 52.08}
      - {bench: cub, split: B0I20, average: 81.90, last: 77.23}
  - source: DUCT's Table 1 (Zhou et al., CVPR 2025)
    weights: vit_base_patch16_224.augreg_in21k_ft_in1k
    views: ImageNet's statistics, crops from 8% and a bilinear resize
    order: a mean over five orders
    scenario: domain-incremental, pairs
    split: DUCT's protocol
    figures:
      - {bench: office-home, average: 84.70, last: 85.07}
      - {bench: domainnet, average: 59.85, last: 59.99}
      - {bench: core50, average: 87.92, last: 91.57}
