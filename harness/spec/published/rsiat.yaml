title: RSIAT
family: Adapters
year: 2026
evidence:
  reference: zjrzjrz/RSIAT at 9401303
  steps: to a relative 2e-4
  paper_read: part
  differences:
    - the negative term of L_RS is a hinge
    - L_align is a mean over dimensions
    - L_orth is a signed cosine
    - the projector ends in a sigmoid, and is made only once
sources:
  - source: RSIAT's main table (Zhao et al., CVPR 2026), with A_B from the authors' logs
    weights: vit_base_patch16_224.augreg_in21k
    views: ours
    order: 1993
    figures:
      - {bench: cifar100, split: B0I10, average: 95.15, last: 92.20}
      - {bench: imagenet-r, split: B0I20, average: 86.92, last: 82.75}
      - {bench: imagenet-a, split: B0I20, average: 74.89, last: 66.23}
      - {bench: omnibenchmark, split: B0I30, average: 86.42, last: 81.27}
      - {bench: cub, split: B0I10, average: 93.99, last: 90.59}
      - {bench: vtab, split: B0I10, average: 94.65, last: 94.69}
  - source: the logs in zjrzjrz/RSIAT at 9401303
    weights: vit_base_patch16_224.augreg_in21k
    views: ours
    order: 1993
    kind: log
    figures:
      - {bench: cifar100, split: B0I10, average: 95.15, last: 92.20,
         accuracy: "99.1 97.7 97.03 96.3 95.18 94.53 94.17 92.89 92.41 92.2"}
      - {bench: imagenet-r, split: B0I20, average: 86.92, last: 82.75,
         accuracy: "95.94 90.84 89.15 87.79 85.7 84.83 84.72 84.18 83.34 82.75"}
      - {bench: imagenet-a, split: B0I20, average: 74.89, last: 66.23,
         accuracy: "86.86 83.06 79.83 78.22 75.03 73.23 70.83 68.67 66.95 66.23"}
      - {bench: omnibenchmark, split: B0I30, average: 86.42, last: 81.27,
         accuracy: "93.67 92.91 90.6 88.39 86.31 84.49 83.12 81.93 81.46 81.27"}
      - {bench: cub, split: B0I10, average: 93.99, last: 90.59,
         accuracy: "100 98.79 98.55 98.02 97.5 95.39 93.96 94.23 94.01 92.93 93.4 92.66 92.12 91.77 91.23 91.54 91.31
           91.07 90.75 90.59"}
      - {bench: vtab, split: B0I10, average: 94.65, last: 94.69,
         accuracy: "96.6 93.71 94.05 94.18 94.69"}
  - source: RSIAT's ablation (Zhao et al., CVPR 2026)
    weights: vit_base_patch16_224.augreg_in21k
    views: ours
    order: 1993
    kind: ablation
    figures:
      - {variant: "Baseline", bench: imagenet-r, split: B0I20, average: 83.63, last: 79.38}
      - {variant: "Baseline", bench: imagenet-a, split: B0I20, average: 70.83, last: 62.43}
      - {variant: "+ L_orth", bench: imagenet-r, split: B0I20, average: 84.15, last: 78.32}
      - {variant: "+ L_orth", bench: imagenet-a, split: B0I20, average: 72.83, last: 61.95}
      - {variant: "+ L_align", bench: imagenet-r, split: B0I20, average: 84.72, last: 80.17}
      - {variant: "+ L_align", bench: imagenet-a, split: B0I20, average: 74.30, last: 65.04}
      - {variant: "+ IRS", bench: imagenet-r, split: B0I20, average: 84.86, last: 80.52}
      - {variant: "+ IRS", bench: imagenet-a, split: B0I20, average: 74.37, last: 65.31}
      - {variant: "+ IRS, no skip", bench: imagenet-r, split: B0I20, average: 80.59, last: 74.02}
      - {variant: "+ IRS, no skip", bench: imagenet-a, split: B0I20, average: 65.37, last: 51.48}
      - {variant: "+ IRS + L_RS", bench: imagenet-r, split: B0I20, average: 85.36, last: 81.45}
      - {variant: "+ IRS + L_RS", bench: imagenet-a, split: B0I20, average: 74.62, last: 65.50}
      - {variant: "RSIAT", bench: imagenet-r, split: B0I20, average: 86.92, last: 82.75}
      - {variant: "RSIAT", bench: imagenet-a, split: B0I20, average: 74.89, last: 66.23}
