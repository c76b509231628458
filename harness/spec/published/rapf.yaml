title: RAPF
family: Vision-language
year: 2024
evidence:
  reference: linlany/RAPF at 81d41df
  steps: to a relative 1e-4
  paper_read: part
sources:
  - source: RAPF's paper (Huang et al., ECCV 2024), as quoted in issue 2 of ICCV25-ENGINE and in DuLBE's Table 1
    weights: openai/clip-vit-base-patch16
    views: ours
    order: the authors' own
    note: its ImageNet-R and CUB may be split otherwise than ours
    figures:
      - {bench: cifar100, split: B0I10, average: 86.19, last: 79.04}
      - {bench: imagenet-r, split: B0I20, average: 85.58, last: 80.28}
      - {bench: cub, split: B0I20, average: 82.7, last: 76.2}
  - source: a third-party summary of SECA's paper (arXiv 2508.01579)
    weights: openai/clip-vit-base-patch16
    views: unknown
    order: unknown
    note: that the weights are OpenAI's is unconfirmed
    figures:
      - {bench: imagenet-a, split: B0I20, average: 67.32, last: 55.37}
  - source: Table 1 of "Visual Branch Is What You Need for CLIP-Based Class-Incremental Learning"
    weights: vit_base_patch16_clip_224.laion400m_e32
    views: resized to a square
    order: 1993
    figures:
      - {bench: cifar100, split: B0I10, average: 86.14, last: 78.04}
      - {bench: imagenet-r, split: B0I20, average: 81.26, last: 70.48}
      - {bench: cub, split: B0I20, average: 79.09, last: 62.77}
