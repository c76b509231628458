title: EASE
family: Adapters
year: 2024
evidence:
  reference: sun-hailong/CVPR24-Ease at 6d67508
  steps: to a relative 1e-4
  paper_read: whole
  differences:
    - α is divided by the number of other adapters
    - scores are a sum of cosines, not of inner products
    - all synthesised prototypes are made anew after each task
sources:
  - source: RSIAT's main table (Zhao et al., CVPR 2026), with A_B from the EASE paper (Zhou et al., CVPR 2024)
    weights: vit_base_patch16_224.augreg_in21k
    views: ours
    order: 1993
    figures:
      - {bench: cifar100, split: B0I10, average: 92.35, last: 87.76}
      - {bench: imagenet-r, split: B0I20, average: 81.74, last: 76.17}
      - {bench: imagenet-a, split: B0I20, average: 65.34, last: 55.04}
      - {bench: omnibenchmark, split: B0I30, average: 81.11, last: 74.85,
         note: "it is from the first-task-only mode"}
      - {bench: cub, split: B0I10, average: 92.23, last: 86.81}
      - {bench: vtab, split: B0I10, average: 93.61, last: 93.55}
  - source: the EASE paper (Zhou et al., CVPR 2024)
    weights: vit_base_patch16_224.augreg_in21k
    views: ours
    order: 1993
    figures:
      - {bench: cifar100, split: B0I5, average: 91.51, last: 85.80}
  - source: the logs in sun-hailong/CVPR24-Ease at 6d67508
    weights: vit_base_patch16_224.augreg_in21k
    views: ours
    order: 1993
    kind: log
    figures:
      - {bench: imagenet-r, split: B0I20, average: 81.74, last: 76.17,
         accuracy: "93.32 87.51 84.85 82.95 80.1 79.09 78.43 78.01 76.94 76.17"}
      - {bench: imagenet-a, split: B0I20, average: 65.34, last: 55.04,
         accuracy: "82.29 75.56 71.01 67.19 65.28 63.59 59.95 57.85 55.63 55.04"}
      - {bench: omnibenchmark, split: B0I30, average: 81.07, last: 74.80,
         accuracy: "90.0 89.49 86.82 82.96 80.93 77.95 77.23 75.67 74.87 74.8"}
      - {bench: cub, split: B0I10, average: 92.22, last: 86.81,
         accuracy: "100 98.38 98.26 97.58 97.33 93.9 92.29 93.14 93.25 91.75 91.48 90.18 89.56 89.4 88.57 88.74 88.1
           88.11 87.57 86.81"}
      - {bench: vtab, split: B0I10, average: 93.61, last: 93.55,
         accuracy: "96.2 92.5 92.96 92.82 93.55"}
  - source: DUCT's Table 1 (Zhou et al., CVPR 2025)
    weights: vit_base_patch16_224.augreg_in21k_ft_in1k
    views: ImageNet's statistics, crops from 8% and a bilinear resize
    order: a mean over five orders
    scenario: domain-incremental, pairs
    split: DUCT's protocol
    figures:
      - {bench: office-home, average: 81.16, last: 76.33}
      - {bench: domainnet, average: 50.50, last: 43.72}
      - {bench: core50, average: 86.30, last: 87.02}
