title: TUNA
family: Adapters
year: 2025
evidence:
  reference: LAMDA-CL/ICCV2025-TUNA at 77d4f10
  steps: to a relative 2e-4
  paper_read: "no"
  differences:
    - the newest adapter stands in for the universal one
    - one adapter trains on from task to task
    - stored adapters go on training
    - the orthogonality loss compares mean rows
sources:
  - source: the logs in LAMDA-CL/ICCV2025-TUNA at 77d4f10
    weights: vit_base_patch16_224.augreg_in21k
    views: ours
    order: 1993
    kind: log
    figures:
      - {bench: cifar100, split: B0I5, average: 94.86, last: 91.60,
         accuracy: "99.8 98.7 98.07 97.25 97.44 96.4 95.8 95.65 95.24 94.64 93.95 94.12 93.74 93.71 93.12 92.28 92.09
           91.67 91.84 91.6"}
      - {bench: imagenet-r, split: B0I20, average: 84.09, last: 79.30,
         accuracy: "92.89 88.57 87.18 85.03 82.58 82.09 81.99 81.41 79.84 79.3"}
      - {bench: imagenet-a, split: B0I20, average: 73.78, last: 64.78,
         accuracy: "84.57 81.39 80.04 76.65 74.08 73.23 70.47 66.75 65.88 64.78"}
  - source: a third party's summary of the TUNA paper (Wang, Zhou and Ye, ICCV 2025)
    weights: vit_base_patch16_224.augreg_in21k
    views: ours
    order: 1993
    note: the split is inferred from the authors' configs
    figures:
      - {bench: cifar100, split: B0I5, average: 94.44, last: 90.74}
      - {bench: imagenet-r, split: B0I20, average: 84.22, last: 79.42}
      - {bench: imagenet-a, split: B0I20, average: 73.78, last: 64.78}
  - source: CaRE's Table 3 (Lou, Fu and Yu, ICML 2026)
    weights: vit_base_patch16_224.augreg_in21k
    views: unknown
    order: unknown
    note: a third party ran it, with unknown settings
    figures:
      - {bench: cifar100, split: B0I10, average: 94.85, last: 91.71}
      - {bench: vtab, split: B0I10, average: 94.77, last: 90.33, scenario: shuffled domains}
