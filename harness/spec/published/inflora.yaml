title: InfLoRA
family: LoRA
year: 2024
evidence:
  reference: liangyanshuo/InfLoRA at e08b00e
  steps: to a relative 3e-4
  paper_read: whole
  differences:
    - decomposes the tokens' moment in place of the tokens
    - divides the down-projection by √3
sources:
  - source: the InfLoRA authors' logs for order 1993 (liangyanshuo/InfLoRA at e08b00e)
    kind: log
    weights: vit_base_patch16_224.augreg_in21k
    order: 1993
    figures:
      - bench: cifar100
        split: B0I10
        views: other training crops, and bilinear resizing with no crop at test time
        average: 92.07
        last: 86.95
        accuracy: 98.9 97.2 95.8 93.15 90.92 90.75 90.49 88.86 87.67 86.95
      - bench: imagenet-r
        split: B0I20
        views: other training crops, and bilinear resizing at test time
        note: on the authors' own split of the images
        average: 82.35
        last: 75.97
        accuracy: 93.59 88.53 86.01 83.91 81.23 79.49 79.07 78.33 77.36 75.97
  - source: the InfLoRA paper (Liang and Li, CVPR 2024)
    weights: vit_base_patch16_224.augreg_in21k
    views: other training crops and test resizing
    order: unshuffled, a mean of 5 runs
    figures:
      - {bench: cifar100, split: B0I10, average: 91.70, last: 86.51}
      - {bench: imagenet-r, split: B0I20, average: 80.82, last: 75.65, note: on the authors' own split of the images}
  - source: CaRE's Table 3 (arXiv 2602.03473)
    weights: vit_base_patch16_224.augreg_in21k
    views: unknown
    order: 1993
    note: its settings are not given
    figures:
      - {bench: imagenet-a, split: B0I20, average: 58.50, last: 46.28}
      - {bench: vtab, split: B0I10, average: 88.90, last: 87.63, scenario: shuffled domains}
