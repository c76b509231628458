title: APER
family: Adapters
year: 2023
evidence:
  reference: zhoudw-zdw/RevisitingCIL at a2e6b71
  steps: to a relative 1e-4
  paper_read: no
  differences: []
sources:
  - source: the main tables of the EASE (Zhou et al., CVPR 2024) and MOS (Sun et al., AAAI 2025) papers
    weights: vit_base_patch16_224.augreg_in21k
    views: ours
    order: 1993
    figures:
      - {bench: cifar100, split: B0I5, average: 90.65, last: 85.15}
      - {bench: imagenet-r, split: B0I20, average: 75.82, last: 67.95}
      - {bench: imagenet-a, split: B0I20, average: 60.47, last: 49.37}
      - {bench: omnibenchmark, split: B0I30, average: 80.75, last: 74.37}
      - {bench: cub, split: B0I10, average: 92.21, last: 86.73}
      - {bench: vtab, split: B0I10, average: 85.95, last: 84.35}
  - source: the MiN paper (arXiv 2509.16738)
    weights: vit_base_patch16_224.augreg_in21k
    views: ours
    order: 1993
    note: a mean of 3 runs, which we take to be of the adapter form
    figures:
      - {bench: cifar100, split: B0I10, average: 92.22, last: 87.45}
  - source: the logs in zhoudw-zdw/RevisitingCIL at a2e6b71
    weights: vit_base_patch16_224.augreg_in21k
    views: ours
    order: 1993
    kind: log
    figures:
      - {bench: omnibenchmark, split: B0I30, average: 80.77, last: 74.29,
         accuracy: "89.67 89.49 86.76 82.8 80.66 77.64 76.82 75.21 74.38 74.29"}
      - {bench: cub, split: B0I10, average: 92.21, last: 86.73,
         accuracy: "100 98.38 98.26 97.8 97.5 94.79 92.67 93.25 93.06 91.92 91.71 90.11 89.23 88.91 88.29 88.47 87.9
           87.92 87.35 86.73"}
      - {bench: vtab, split: B0I10, average: 85.98, last: 84.35,
         accuracy: "87.6 86.07 89.14 82.72 84.35"}
  - source: a summary of RanPAC's Table 3
    weights: unknown
    views: unknown
    order: one order
    scenario: domain-incremental, form unknown
    split: RanPAC's protocol
    figures:
      - {bench: domainnet, last: 50.3}
      - {bench: core50, last: 92.0}
