# The rates are those that the authors' code arrives at, and a batch of 192 stands for their eight GPUs with 24 each.
recipes:
  cifar100:
    source: "thu-ml/HiDe-Prompt at 0ed4333, training_scripts/train_cifar100_vit.sh"
    nearest: "the authors use other weights and views, and mix the prompts of a batch"
    settings: &cifar100 {epochs: 50, length: 5, contrast_weight: 0.1}
  imagenet-r:
    source: "thu-ml/HiDe-Prompt at 0ed4333, training_scripts/train_imr_vit.sh"
    nearest: "the authors use other weights, and mix the prompts of a batch"
    settings: &imagenet-r {epochs: 150, schedule: cosine, length: 20, contrast_weight: 0.5}
  cub:
    source: "thu-ml/HiDe-Prompt at 0ed4333, training_scripts/train_cub_vit.sh"
    nearest: "the authors' script is for B0I20 with other weights, and mixes the prompts of a batch"
    settings: &cub {epochs: 50, length: 20, contrast_weight: 0.01, router_lr: 9.375e-4, head_lr_scale: 1}
  imagenet-a:
    source: "none is published; this is the ImageNet-R recipe"
    suggested: true
    settings: *imagenet-r
  omnibenchmark:
    source: "none is published; this is the CIFAR-100 recipe"
    suggested: true
    settings: *cifar100
  vtab:
    source: "none is published; this is the CUB recipe"
    suggested: true
    settings: *cub
profiles:
  cpu:
    source: "batches of 8, and the rates chosen for DINOv2-small with --validation on grocery40, in 4 trials"
    settings: {batch_size: 8, router_lr: 0.001, head_lr_scale: 1, lr: 0.008, router_replay_lr: 0.0005}
search:
  lr: {low: 3e-4, high: 0.03, scale: log}
  router_lr: {low: 3e-5, high: 3e-3, scale: log}
  contrast_weight: {low: 0.003, high: 0.5, scale: log}
  length: {choices: [5, 20]}
check: {blocks: 2, clusters: 2, head_epochs: 2}
