title: MACIL
family: LoRA
year: 2025
evidence:
  reference: fwu11/MACIL at 5bb6bd0
  steps: to a relative 2e-4
  paper_read: no
  differences:
    - the shift of old means pairs unrelated images
sources:
  - source: the MACIL paper (Wu et al., ICML 2025), as others quote it
    weights: vit_base_patch16_224.augreg_in21k
    views: ours
    order: apparently a mean over three orders
    figures:
      - {bench: cifar100, split: B0I10, average: 94.43, last: 91.94}
      - {bench: imagenet-r, split: B0I20, average: 85.95, last: 81.88}
      - {bench: imagenet-a, split: B0I20, average: 71.45, last: 64.14}
      - {bench: cub, split: B0I20, average: 93.93, last: 90.52}
