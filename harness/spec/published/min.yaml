title: MiN
family: Adapters
year: 2025
evidence:
  reference: ASCIIJK/MiN-NeurIPS2025 at 292d883
  steps: to a relative 2e-4
  paper_read: part
  differences:
    - no noise is sampled
    - the first two tasks' generators stay at zero
    - the first task tunes an affine layer for each block and every LayerNorm
    - mixture weights are fixed, and come from the previous task's prototype
    - the rate is constant
    - the fixed projections are small and uniform
    - the loss is cross-entropy on summed scores
sources:
  - source: the logs in ASCIIJK/MiN-NeurIPS2025 at 292d883
    weights: vit_base_patch16_224.augreg_in21k
    views: normalised pixels and other crops
    order: 1993
    kind: log
    figures:
      - {bench: cifar100, split: B0I10, average: 95.04, last: 91.88,
         accuracy: "99.3 97.65 97.13 96.12 95.0 94.45 93.99 92.72 92.17 91.88"}
      - {bench: imagenet-r, split: B0I20, average: 84.91, last: 79.43,
         accuracy: "95.36 90.23 88.06 86.43 84.09 82.47 81.37 81.17 80.5 79.43"}
      - {bench: omnibenchmark, split: B0I30, average: 86.52, last: 79.83,
         accuracy: "95.0 94.66 92.1 88.14 85.97 83.8 83.46 81.89 80.38 79.83"}
      - {bench: cub, split: B0I20, average: 93.77, last: 90.63,
         accuracy: "98.38 98.02 95.09 94.02 93.43 92.94 92.14 91.7 91.31 90.63"}
  - source: the MiN paper (Jiang et al., NeurIPS 2025)
    weights: vit_base_patch16_224.augreg_in21k
    views: normalised pixels and other crops
    order: 1993
    note: it is a mean of 3 runs, and all four of the authors' logs are below their paper
    figures:
      - {bench: cifar100, split: B0I10, average: 95.12, last: 92.12}
      - {bench: imagenet-r, split: B0I20, average: 85.18, last: 79.75}
      - {bench: imagenet-a, split: B0I20, average: 72.89, last: 64.32}
      - {bench: omnibenchmark, split: B0I30, average: 87.36, last: 80.55}
      - {bench: cub, split: B0I10, average: 93.84, last: 90.54}
      - {bench: cub, split: B0I20, average: 94.00, last: 91.22}
  - source: CaRE's Table 3 (Lou, Fu and Yu, ICML 2026)
    weights: vit_base_patch16_224.augreg_in21k
    views: unknown
    order: unknown
    note: a third party ran it, with unknown settings
    figures:
      - {bench: vtab, split: B0I10, average: 96.47, last: 92.26, scenario: shuffled domains}
