title: TagFex
family: Exemplars
year: 2025
evidence:
  reference: bwnzheng/TagFex_CVPR2025 at 78b972c
  paper_read: whole
  differences:
    - it is our adaptation to a ViT
    - a new backbone starts partly from the task-agnostic one
    - new classes' weights are aligned, and the transfer term is gated
    - the loss terms have other weights
    - the prediction term's positive is the other view
sources:
  - source: RSIAT's comparison with exemplar methods (Zhao et al., CVPR 2026)
    weights: vit_base_patch16_224.augreg_in21k
    views: unknown
    order: unknown
    exemplars: 20
    figures:
      - {bench: imagenet-r, split: B0I20, average: 83.23, last: 78.45}
      - {bench: cifar100, split: B0I10, average: 92.17, last: 89.26}
