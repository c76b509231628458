title: MG-CLIP
family: Vision-language
year: 2025
evidence:
  reference: linlany/MindtheGap at f40bfce
  steps: to a relative 1e-4, and the LoRA's weights to 2e-3
  paper_read: part
  differences: [the names' scores go through softmax twice]
sources:
  - source: MG-CLIP's paper (Huang et al., ICCV 2025), as quoted in public notes
    weights: openai/clip-vit-base-patch16
    views: ours
    order: the authors' own
    note: its ImageNet-R may be split otherwise than ours
    figures:
      - {bench: cifar100, split: B0I10, average: 87.00, last: 80.57}
      - {bench: imagenet-r, split: B0I20, average: 87.58, last: 82.67}
  - source: DuLBE's paper, Table 1
    weights: openai/clip-vit-base-patch16
    views: unknown
    order: unknown
    note: who ran it is unconfirmed
    figures:
      - {bench: cub, split: B0I20, average: 80.6, last: 72.0}
  - source: a third-party summary of AREA's paper (arXiv 2605.28809)
    weights: vit_base_patch16_clip_224.laion400m_e32
    views: resized to a square
    order: 1993
    note: that the weights are LAION's is our inference
    figures:
      - {bench: cifar100, split: B0I10, average: 89.74, last: 82.78}
