title: HiDe-Prompt
family: Prompts
year: 2023
evidence:
  reference: thu-ml/HiDe-Prompt at 0ed4333, with each image given its own prompt
  steps: to a relative 2e-4
  paper_read: "no"
  differences:
    - earlier prompts are averaged and not summed
    - the contrastive term also separates the images of a batch
    - the router predicts classes and not tasks
sources:
  - source: the HiDe-Prompt paper (Wang et al., NeurIPS 2023), as others quote it
    weights: Google's first ImageNet-21K ViT-B/16
    views: ours
    order: sorted
    note: the released code gives a test image the prompts of others in its batch, which leaks the task
    figures:
      - {bench: cifar100, split: B0I10, average: 94.03, last: 92.61, views: normalised pixels and other crops}
      - {bench: imagenet-r, split: B0I20, average: 76.60, last: 75.06}
      - {bench: cub, split: B0I20, average: 87.01, last: 86.61}
  - source: the SD-LoRA paper (Wu et al., ICLR 2025)
    weights: vit_base_patch16_224.augreg2_in21k_ft_in1k
    views: unknown
    order: a mean of 5 runs
    note: it probably ran the released code, which leaks the task through the test batch
    figures:
      - {bench: imagenet-r, split: B0I20, average: 78.46, last: 74.65}
      - {bench: imagenet-a, split: B0I20, average: 56.32, last: 42.70}
