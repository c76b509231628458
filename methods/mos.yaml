recipes:
  cifar100:
    source: "sun-hailong/AAAI25-MOS at 8d5e07c, exps/mos_cifar_in21k.json"
    nearest: "the authors' config is for B0I5"
    settings: {epochs: 20, lr: 0.03, batch_size: 48, weight_decay: 5e-4}
  imagenet-r:
    source: "sun-hailong/AAAI25-MOS at 8d5e07c, exps/mos_inr_in21k.json"
    settings: {epochs: 10, lr: 0.05, batch_size: 16, weight_decay: 5e-3}
  imagenet-a:
    source: "sun-hailong/AAAI25-MOS at 8d5e07c, exps/mos_ina_in21k.json"
    settings: {epochs: 10, lr: 0.05, batch_size: 32, weight_decay: 5e-3, covariance: diagonal}
  omnibenchmark:
    source: "sun-hailong/AAAI25-MOS at 8d5e07c, exps/mos_omni_in21k.json, with the ensemble off as in its log"
    settings: {epochs: 10, lr: 0.01, batch_size: 16, weight_decay: 5e-4, ensemble: false}
  cub:
    source: "sun-hailong/AAAI25-MOS at 8d5e07c, exps/mos_cub_in21k.json"
    settings: {epochs: 10, lr: 0.01, batch_size: 32, weight_decay: 5e-4}
  vtab:
    source: "sun-hailong/AAAI25-MOS at 8d5e07c, exps/mos_vtab_in21k.json"
    settings: {epochs: 20, lr: 0.03, batch_size: 32, weight_decay: 5e-3}
  digits:
    source: "chosen with --validation for DINOv2-small at 56 px and the demo's 20 epochs, in 5 trials"
    settings: {lr: 0.01, weight_decay: 0.0005, batch_size: 8}
search:
  lr: {low: 1e-3, high: 0.1, scale: log}
  weight_decay: {low: 1e-5, high: 1e-2, scale: log}
  head_lr: {low: 1e-3, high: 0.05, scale: log}
