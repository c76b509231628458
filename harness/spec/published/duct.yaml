title: DUCT
family: Whole backbone
year: 2025
evidence:
  reference: Estrella-fugaz/CVPR25-DUCT at ecfb579
  steps: to a relative 1e-3
  paper_read: part
  differences:
    - a domain's change is not weighted by its similarity
    - the transport's costs are not squared
sources:
  - source: DUCT's Table 1 (Zhou et al., CVPR 2025)
    weights: vit_base_patch16_224.augreg_in21k_ft_in1k
    views: ImageNet's statistics, crops from 8% and a bilinear resize
    order: a mean over five orders
    scenario: domain-incremental, pairs
    split: DUCT's protocol
    figures:
      - {bench: office-home, average: 86.27, last: 86.91}
      - {bench: domainnet, average: 67.16, last: 67.01}
      - {bench: core50, average: 91.95, last: 94.47}
  - source: Estrella-fugaz/CVPR25-DUCT at ecfb579, logs
    kind: log
    weights: vit_base_patch16_224.augreg_in21k_ft_in1k
    views: ImageNet's statistics, crops from 8% and a bilinear resize
    scenario: domain-incremental, pairs
    split: DUCT's protocol, one order
    figures:
      - {bench: office-home, order: "Product, Clipart, Real World, Art", average: 87.50, last: 87.26,
         accuracy: "92.49 83.42 86.81 87.26"}
      - {bench: domainnet, order: alphabetical, average: 67.50, last: 68.52,
         accuracy: "73.95 60.97 67.84 63.97 69.73 68.52"}
      - {bench: core50, order: 2 9 1 6 5 8 11 4, average: 91.45, last: 94.35,
         accuracy: "82.31 88.74 91.75 93.14 93.12 93.48 94.73 94.35"}
