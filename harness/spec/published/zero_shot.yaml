title: Zero-shot
family: Vision-language
year: 2021
evidence:
  reference: LAMDA-CL/C3Box at 1378ab2; the golden numbers are those of Transformers' CLIP
  steps: to a relative 1e-5
  paper_read: no
sources:
  - source: DuLBE's paper, Table 1
    weights: openai/clip-vit-base-patch16
    views: unknown
    order: unknown
    note: its templates are unknown
    figures:
      - {bench: cifar100, split: B0I10, last: 66.7}
      - {bench: imagenet-r, split: B0I20, last: 72.0}
      - {bench: cub, split: B0I20, last: 51.2}
  - source: a third-party summary of SECA's paper (arXiv 2508.01579)
    weights: openai/clip-vit-base-patch16
    views: unknown
    order: unknown
    note: that the weights are OpenAI's is unconfirmed
    figures:
      - {bench: imagenet-a, split: B0I20, average: 58.35, last: 47.33}
  - source: a third-party summary of AREA's paper (arXiv 2605.28809)
    weights: vit_base_patch16_clip_224.laion400m_e32
    views: resized to a square
    order: 1993
    note: its templates are unconfirmed
    figures:
      - {bench: cifar100, split: B0I10, average: 81.81, last: 71.38}
      - {bench: cub, split: B0I20, average: 74.38, last: 63.06}
