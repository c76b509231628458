recipes:
  cifar100:
    source: "sun-hailong/CVPR24-Ease at 6d67508, exps/ease_cifar_in21k.json"
    nearest: "the authors' config is for B0I5"
    settings: {epochs: 20, lr: 0.025, batch_size: 48, weight_decay: 5e-4, bottleneck: 64, alpha: 0.1}
  imagenet-r:
    source: "sun-hailong/CVPR24-Ease at 6d67508, exps/ease_inr_in21k.json"
    settings: {epochs: 20, lr: 0.05, batch_size: 16, weight_decay: 5e-3, bottleneck: 64, alpha: 0.1}
  imagenet-a:
    source: "sun-hailong/CVPR24-Ease at 6d67508, exps/ease_ina_in21k.json"
    settings: {epochs: 20, lr: 0.05, batch_size: 32, weight_decay: 5e-3, bottleneck: 64, alpha: 0.1}
  omnibenchmark:
    source: "sun-hailong/CVPR24-Ease at 6d67508, exps/ease_omni_in21k.json"
    settings: {epochs: 20, lr: 0.01, batch_size: 16, weight_decay: 5e-4, bottleneck: 64, first_task_only: true}
  cub:
    source: "sun-hailong/CVPR24-Ease at 6d67508, exps/ease_cub_in21k.json"
    settings: {epochs: 20, lr: 0.008, batch_size: 32, weight_decay: 5e-4, bottleneck: 64, alpha: 0.05}
  vtab:
    source: "sun-hailong/CVPR24-Ease at 6d67508, exps/ease_vtab_in21k.json"
    settings: {epochs: 45, lr: 0.03, batch_size: 16, weight_decay: 5e-3, bottleneck: 16, alpha: 0.1}
  digits:
    source: "the learning rate chosen with --validation for DINOv2-small at 56 px, from 0.003 and 0.015"
    settings: {lr: 0.003, batch_size: 8}
presets:
  paper: {divide_alpha: false, normalise_spaces: false, resynthesise: false}
search:
  lr: {low: 1e-3, high: 0.1, scale: log}
  weight_decay: {low: 1e-5, high: 1e-2, scale: log}
  alpha: {low: 0.02, high: 0.5, scale: log}
