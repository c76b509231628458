title: FeCAM
family: Frozen features
year: 2023
evidence:
  reference: dipamgoswami/FeCAM at d2479b7
  steps: to a relative 1e-4
  paper_read: "no"
  differences:
    - the ViT scripts have no Tukey transform
sources:
  - source: the poster in dipamgoswami/FeCAM at d2479b7
    weights: vit_base_patch16_224.augreg_in21k
    views: a bilinear resize with no crop
    order: sorted
    note: the poster calls it an average, but a rerun shows that it is A_B
    figures:
      - {bench: cifar100, split: B0I10, last: 85.7}
  - source: an independent rerun of FeCAM (atlas-luiss/toolkit at 0aaabab, VERIFICATION.md)
    weights: vit_base_patch16_224.augreg_in21k
    views: centre
    order: unknown
    kind: ablation
    figures:
      - {bench: cifar100, split: B0I10, last: 84.90, variant: FeCAM, settings: {}}
