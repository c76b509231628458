title: MOS
family: Adapters
year: 2025
evidence:
  reference: sun-hailong/AAAI25-MOS at 8d5e07c
  steps: to a relative 1e-4
  paper_read: part
sources:
  - source: RSIAT's main table (Zhao et al., CVPR 2026)
    weights: vit_base_patch16_224.augreg_in21k
    views: unknown
    order: unknown
    figures:
      - {bench: cifar100, split: B0I10, average: 94.75}
  - source: the MOS paper (Sun et al., AAAI 2025)
    weights: vit_base_patch16_224.augreg_in21k
    views: ours
    order: 1993
    figures:
      - {bench: imagenet-r, split: B0I20, average: 82.96, last: 77.93}
      - {bench: imagenet-a, split: B0I20, average: 69.13, last: 59.12,
         note: "the authors' log is 2 points of Ā lower"}
      - {bench: omnibenchmark, split: B0I30, average: 85.91, last: 80.05,
         note: "it is from a run with the ensemble off"}
      - {bench: cub, split: B0I10, average: 93.49, last: 90.12}
      - {bench: vtab, split: B0I10, average: 92.62, last: 92.79}
      - {bench: cifar100, split: B0I5, average: 93.30, last: 89.25}
  - source: the logs in sun-hailong/AAAI25-MOS at 8d5e07c
    weights: vit_base_patch16_224.augreg_in21k
    views: ours
    order: 1993
    kind: log
    figures:
      - {bench: imagenet-r, split: B0I20, average: 82.75, last: 77.83,
         accuracy: "91.29 88.19 85.63 83.23 81.37 80.6 80.42 79.85 79.1 77.83"}
      - {bench: imagenet-a, split: B0I20, average: 67.08, last: 56.22,
         accuracy: "80.57 77.78 73.74 70.77 67.42 65.13 62.44 59.86 56.85 56.22"}
      - {bench: omnibenchmark, split: B0I30, average: 85.91, last: 80.05,
         accuracy: "92.83 92.66 90.66 87.97 85.97 84.13 82.88 81.54 80.38 80.05"}
      - {bench: cub, split: B0I10, average: 93.49, last: 90.12,
         accuracy: "98.31 97.98 97.97 97.36 97.15 95.09 93.57 93.8 93.44 92.34 92.33 92.37 91.73 91.35 91.34 91.43
           90.91 90.84 90.35 90.12"}
      - {bench: vtab, split: B0I10, average: 92.62, last: 92.79,
         accuracy: "94.2 91.57 92.62 91.93 92.79"}
