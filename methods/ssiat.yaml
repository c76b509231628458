recipes:
  cifar100:
    source: "HAIV-Lab/SSIAT at 3f1f00d, exps_jsons/adapter_cifar224.json"
    nearest: "the authors' config is for B0I20"
    settings: {first_epochs: 20, epochs: 10, head_epochs: 5, batch_size: 48, lr: 0.01, margin: 0}
  imagenet-r:
    source: "HAIV-Lab/SSIAT at 3f1f00d, exps_jsons/adapter_imagenetr.json"
    settings: {first_epochs: 20, epochs: 10, head_epochs: 5, batch_size: 48, lr: 0.01, margin: 0}
  imagenet-a:
    source: "HAIV-Lab/SSIAT at 3f1f00d, exps_jsons/adapter_imageneta.json"
    settings: {first_epochs: 20, epochs: 10, head_epochs: 5, batch_size: 48, lr: 0.01, margin: 0.3}
  omnibenchmark:
    source: "HAIV-Lab/SSIAT at 3f1f00d, exps_jsons/adapter_imagenetr.json"
    nearest: "the authors have no config for it, so this is their ImageNet-R recipe"
    settings: {first_epochs: 20, epochs: 10, head_epochs: 5, batch_size: 48, lr: 0.01, margin: 0}
  cub:
    source: "HAIV-Lab/SSIAT at 3f1f00d, exps_jsons/adapter_imagenetr.json"
    nearest: "the authors' CUB config cannot run, so this is their ImageNet-R recipe"
    settings: {first_epochs: 20, epochs: 10, head_epochs: 5, batch_size: 48, lr: 0.01, margin: 0}
  vtab:
    source: "HAIV-Lab/SSIAT at 3f1f00d, exps_jsons/adapter_imagenetr.json"
    nearest: "the authors have no config for it, so this is their ImageNet-R recipe"
    settings: {first_epochs: 20, epochs: 10, head_epochs: 5, batch_size: 48, lr: 0.01, margin: 0}
  digits:
    source: "the rates, scale and head_epochs chosen with --validation for DINOv2-small at 56 px, in 22 trials"
    settings: {paired_drift: true, batch_size: 8, first_lr: 0.003, lr: 0.0003, scale: 20, head_epochs: 80}
search:
  lr: {low: 1e-3, high: 0.1, scale: log}
  first_lr: {low: 1e-3, high: 0.1, scale: log}
  scale: {low: 10, high: 64, scale: log}
  margin: {low: 0, high: 0.4, scale: linear}
