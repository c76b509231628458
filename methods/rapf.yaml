recipes:
  cifar100:
    source: "linlany/RAPF at 81d41df, configs/class/cifar100_10-10.yaml and main.py"
    settings: {epochs: 15, lr: 1e-3, batch_size: 100, replay_classes: 2, replay_samples: 20, close_distance: 0.55,
               kept_share: 0.6, shrinkage: false}
  imagenet-r:
    source: "linlany/RAPF at 81d41df, configs/class/imagenet_r_20-20.yaml and main.py"
    settings: {epochs: 15, lr: 1e-3, batch_size: 64, replay_classes: 5, replay_samples: 10, close_distance: 0.65,
               kept_share: 0.7, shrinkage: true}
  cub:
    source: "linlany/RAPF at 81d41df, configs/class/cub200_20-20.yaml and main.py"
    nearest: "the authors' config is for B0I20, and probably for the official split"
    settings: &cub {epochs: 15, lr: 1e-3, batch_size: 32, replay_classes: 10, replay_samples: 10, close_distance: 0.65,
                    kept_share: 0.8, shrinkage: true}
  imagenet-a:
    source: "the authors have no config for it; this is CUB's, whose tasks are of like size"
    suggested: true
    settings: *cub
check: {batch_size: 8, replay_classes: 2, replay_samples: 4}
search:
  lr: {low: 1e-5, high: 1e-2, scale: log}
  close_distance: {low: 0.3, high: 0.7}
  kept_share: {low: 0.4, high: 0.9}
