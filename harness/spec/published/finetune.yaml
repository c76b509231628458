title: Finetune
family: Bounds
sources:
  - source: DUCT's Table 1 (Zhou et al., CVPR 2025)
    weights: vit_base_patch16_224.augreg_in21k_ft_in1k
    views: ImageNet's statistics, crops from 8% and a bilinear resize
    order: a mean over five orders
    scenario: domain-incremental, pairs
    split: DUCT's protocol
    note: it appears to tune the whole ViT, where ours tunes an adapter
    figures:
      - {bench: office-home, average: 78.32, last: 76.16}
      - {bench: domainnet, average: 28.17, last: 38.82}
      - {bench: core50, average: 75.44, last: 76.19}
