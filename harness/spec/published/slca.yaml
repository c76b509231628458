title: SLCA
family: Whole backbone
year: 2023
evidence:
  reference: GengDavid/SLCA at 169d4e6
  steps: to a relative 2e-4
  paper_read: no
sources:
  - source: the SLCA paper (Zhang et al., ICCV 2023), as others quote it
    weights: vit_base_patch16_224.augreg_in21k
    views: normalised pixels and other training crops
    order: apparently a mean over three orders
    figures:
      - {bench: cifar100, split: B0I10, average: 94.09, last: 91.53}
      - {bench: imagenet-r, split: B0I20, average: 81.17, last: 77.00, note: the authors' split of the images may differ}
      - {bench: cub, split: B0I20, average: 90.94, last: 84.71, note: on the official split of the images}
  - source: CaRE's Table 3 (arXiv 2602.03473)
    weights: vit_base_patch16_224.augreg_in21k
    views: unknown
    order: 1993
    note: its settings are not given
    figures:
      - {bench: imagenet-a, split: B0I20, average: 68.66, last: 58.74}
      - {bench: vtab, split: B0I10, average: 90.94, last: 90.76, scenario: shuffled domains}
