recipes:
  cifar100:
    source: "WuYichen-97/SD-Lora-CL at 8bacded, exps/sdlora_c100.json"
    nearest: "the authors' config is for weights tuned on ImageNet-1K"
    settings: {first_lr: 0.008, lr: 0.008}
  imagenet-r:
    source: "WuYichen-97/SD-Lora-CL at 8bacded, exps/sdlora_inr.json"
    nearest: "the authors' config is for weights tuned on ImageNet-1K"
    settings: {first_lr: 0.01, lr: 0.01}
  imagenet-a:
    source: "WuYichen-97/SD-Lora-CL at 8bacded, the ImageNet-A log, whose rates differ from exps/sdlora_ina.json"
    nearest: "the authors' run is on weights tuned on ImageNet-1K"
    settings: {first_lr: 0.01, lr: 0.01}
  omnibenchmark:
    source: "none is published, so this is the authors' CIFAR-100 recipe"
    suggested: true
    settings: {first_lr: 0.008, lr: 0.008}
  cub:
    source: "no config is published, so this is the authors' CIFAR-100 recipe"
    suggested: true
    settings: {first_lr: 0.008, lr: 0.008}
  vtab:
    source: "none is published, so this is the authors' CIFAR-100 recipe"
    suggested: true
    settings: {first_lr: 0.008, lr: 0.008}
profiles:
  cpu:
    source: "batches of 32, and the learning rate chosen for DINOv2-small with --validation on grocery40, from 0.001, 0.003 and 0.01"
    settings: {first_lr: 0.01, lr: 0.01, batch_size: 32}
presets:
  paper: {normalise_newest: true, divisor: product, initial_magnitude: 1, optimizer: adam}
search:
  first_lr: {low: 1e-3, high: 0.1, scale: log}
  lr: {low: 1e-3, high: 0.1, scale: log}
  rank: {choices: [4, 10, 16]}
