title: DualPrompt
family: Prompts
year: 2022
evidence:
  reference: sun-hailong/LAMDA-PILOT at 2647455
  steps: to a relative 2e-4
  paper_read: no
  differences:
    - one slot of an expert serves as both keys and values
    - ten experts, whatever the number of tasks
    - experts have the length 5, not 20
    - the key loss has the weight 0.1, not 1
sources:
  - source: the main table of the MOS paper (Sun et al., AAAI 2025)
    weights: vit_base_patch16_224.augreg_in21k
    views: ours
    order: 1993
    note: its code probably votes across each test batch, which leaks the task
    figures:
      - {bench: cifar100, split: B0I5, average: 87.87, last: 81.15}
      - {bench: imagenet-r, split: B0I20, average: 73.10, last: 67.18}
      - {bench: imagenet-a, split: B0I20, average: 53.71, last: 41.67}
      - {bench: omnibenchmark, split: B0I30, average: 73.92, last: 65.52}
      - {bench: cub, split: B0I10, average: 77.47, last: 66.54}
      - {bench: vtab, split: B0I10, average: 83.36, last: 81.23}
  - source: the main table of the SSIAT paper (Tan et al., CVPR 2024)
    weights: unknown
    views: unknown
    order: a mean of several runs
    note: its code is unknown, and its ten-task splits are inferred
    figures:
      - {bench: cifar100, split: B0I10, average: 91.13, last: 86.93}
      - {bench: imagenet-r, split: B0I20, average: 74.28, last: 69.10}
      - {bench: imagenet-a, split: B0I20, average: 64.59, last: 53.19}
      - {bench: cub, split: B0I20, average: 80.59, last: 68.48}
  - source: DUCT's Table 1 (Zhou et al., CVPR 2025)
    weights: vit_base_patch16_224.augreg_in21k_ft_in1k
    views: ImageNet's statistics, crops from 8% and a bilinear resize
    order: a mean over five orders
    scenario: domain-incremental, pairs
    split: DUCT's protocol
    figures:
      - {bench: office-home, average: 80.20, last: 80.85}
      - {bench: domainnet, average: 52.28, last: 50.46}
      - {bench: core50, average: 84.53, last: 87.27}
