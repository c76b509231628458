title: SD-LoRA
family: LoRA
year: 2025
evidence:
  reference: WuYichen-97/SD-Lora-CL at 8bacded
  steps: to a relative 1e-4
  paper_read: whole
  differences:
    - the newest pair is not normalised
    - old pairs are divided by the product of their factors' norms
    - magnitudes start at 0.8
    - SGD in place of Adam
sources:
  - source: the SD-LoRA paper (Wu et al., ICLR 2025)
    weights: vit_base_patch16_224.augreg2_in21k_ft_in1k
    views: ours
    order: a mean of 5 runs
    figures:
      - {bench: cifar100, split: B0I10, average: 92.54, last: 88.01}
      - {bench: imagenet-r, split: B0I20, average: 82.04, last: 77.34}
      - {bench: imagenet-a, split: B0I20, average: 64.95, last: 55.96}
      - {bench: cub, split: B0I20, average: 85.59, last: 77.48}
  - source: the SD-LoRA authors' log (WuYichen-97/SD-Lora-CL at 8bacded)
    kind: log
    weights: vit_base_patch16_224.augreg2_in21k_ft_in1k
    views: ours
    order: 1993
    figures:
      - bench: imagenet-a
        split: B0I20
        average: 68.77
        last: 58.66
        accuracy: 82.29 78.33 74.58 71.92 68.97 66.56 64.41 61.7 60.29 58.66
  - source: CaRE's Table 3 (arXiv 2602.03473)
    weights: unknown
    views: unknown
    order: unknown
    note: it states ImageNet-21K weights, but its other SD-LoRA figures are the paper's
    figures:
      - {bench: vtab, split: B0I10, average: 89.11, last: 86.54, scenario: shuffled domains}
