recipes:
  cifar100:
    source: "linlany/MindtheGap at f40bfce, configs/class/cifar100_10-10.yaml"
    settings: {epochs: 1, choose_epochs: false, lr: 1e-3, batch_size: 128, head_lr: 5e-4, head_batch_size: 64}
  imagenet-r:
    source: "linlany/MindtheGap at f40bfce, configs/class/imagenet_r_20-20.yaml"
    settings: {epochs: 2, choose_epochs: false, lr: 1e-3, batch_size: 64, head_lr: 5e-4, head_batch_size: 32}
  cub: &by_the_rule
    source: "the authors have no config for it; this is ImageNet-R's, with the epochs chosen by their rule"
    suggested: true
    settings: {epochs: 10, choose_epochs: true, lr: 1e-3, batch_size: 64, head_lr: 5e-4, head_batch_size: 32}
  imagenet-a: *by_the_rule
check: {batch_size: 8, head_batch_size: 8}
search:
  lr: {low: 1e-4, high: 5e-3, scale: log}
  head_lr: {low: 1e-4, high: 5e-3, scale: log}
