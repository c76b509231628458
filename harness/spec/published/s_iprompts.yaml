title: S-iPrompts
family: Prompts
year: 2022
evidence:
  reference: iamwangyabin/S-Prompts at a26e822
  steps: to a relative 1e-3
  paper_read: part
sources:
  - source: DUCT's Table 1 (Zhou et al., CVPR 2025)
    weights: vit_base_patch16_224.augreg_in21k_ft_in1k
    views: ImageNet's statistics, crops from 8% and a bilinear resize
    order: a mean over five orders
    scenario: domain-incremental, pairs
    split: DUCT's protocol
    figures:
      - {bench: office-home, average: 81.50, last: 80.51}
      - {bench: domainnet, average: 61.16, last: 60.46}
      - {bench: core50, average: 81.95, last: 83.38}
  - source: Tables 2 and 3 of S-Prompts (Wang et al., NeurIPS 2022)
    weights: vit_base_patch16_224.augreg_in21k_ft_in1k
    views: ImageNet's statistics, crops from 8% and a bilinear resize
    order: one order
    scenario: domain-incremental, pairs
    split: S-Prompts' protocol
    figures:
      - {bench: domainnet, last: 50.62}
      - {bench: core50, last: 83.13}
