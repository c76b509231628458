title: L2P
family: Prompts
year: 2022
evidence:
  reference: sun-hailong/LAMDA-PILOT at 2647455
  steps: to a relative 2e-4
  paper_read: no
  differences:
    - a training batch votes on its prompts
    - the key loss has the weight 0.1, not 0.5
    - no penalty on prompts that are chosen often
sources:
  - source: the main table of the MOS paper (Sun et al., AAAI 2025)
    weights: vit_base_patch16_224.augreg_in21k
    views: ours
    order: 1993
    note: its code probably votes across each test batch, which leaks the task
    figures:
      - {bench: cifar100, split: B0I5, average: 85.94, last: 79.93}
      - {bench: imagenet-r, split: B0I20, average: 75.46, last: 69.77}
      - {bench: imagenet-a, split: B0I20, average: 49.39, last: 41.71}
      - {bench: omnibenchmark, split: B0I30, average: 73.36, last: 64.69}
      - {bench: cub, split: B0I10, average: 67.05, last: 56.25}
      - {bench: vtab, split: B0I10, average: 77.11, last: 77.10}
  - source: the main table of the SSIAT paper (Tan et al., CVPR 2024)
    weights: unknown
    views: unknown
    order: a mean of several runs
    note: its code is unknown, and its ten-task splits are inferred
    figures:
      - {bench: cifar100, split: B0I10, average: 88.26, last: 84.06}
      - {bench: imagenet-r, split: B0I20, average: 77.36, last: 72.34}
      - {bench: imagenet-a, split: B0I20, average: 51.24, last: 44.04}
      - {bench: cub, split: B0I20, average: 79.62, last: 67.02}
  - source: DUCT's Table 1 (Zhou et al., CVPR 2025)
    weights: vit_base_patch16_224.augreg_in21k_ft_in1k
    views: ImageNet's statistics, crops from 8% and a bilinear resize
    order: a mean over five orders
    scenario: domain-incremental, pairs
    split: DUCT's protocol
    figures:
      - {bench: office-home, average: 79.72, last: 80.03}
      - {bench: domainnet, average: 50.45, last: 48.72}
      - {bench: core50, average: 83.57, last: 87.87}
  - source: Tables 2 and 3 of S-Prompts (Wang et al., NeurIPS 2022)
    weights: unknown
    views: unknown
    order: one order
    scenario: domain-incremental, form unknown
    split: S-Prompts' protocol
    figures:
      - {bench: domainnet, last: 40.15}
      - {bench: core50, last: 78.33}
