recipes:
  cifar100:
    source: "liangyanshuo/InfLoRA at e08b00e, configs/cifar100_inflora.json"
    settings: {epochs: 20, threshold: 0.95}
  imagenet-r:
    source: "liangyanshuo/InfLoRA at e08b00e, configs/mimg10_inflora.json"
    settings: {epochs: 50, threshold: 0.98}
  imagenet-a:
    source: "none is published, so this is the authors' ImageNet-R recipe"
    suggested: true
    settings: {epochs: 50, threshold: 0.98}
  omnibenchmark:
    source: "none is published, so this is the authors' CIFAR-100 recipe"
    suggested: true
    settings: {epochs: 20, threshold: 0.95}
  cub:
    source: "none is published, so this is the authors' ImageNet-R recipe"
    suggested: true
    settings: {epochs: 50, threshold: 0.98}
  vtab:
    source: "none is published, so this is the authors' ImageNet-R recipe"
    suggested: true
    settings: {epochs: 50, threshold: 0.98}
profiles:
  cpu:
    source: "batches of 32, and the learning rate chosen for DINOv2-small with --validation on grocery40, from 0.0005, 0.002 and 0.008"
    settings: {lr: 0.002, batch_size: 32}
presets:
  paper: {decomposed: tokens, unit_rows: true}
search:
  lr: {low: 1e-4, high: 1e-2, scale: log}
  threshold: {choices: [0.9, 0.95, 0.98, 0.99]}
  rank: {choices: [4, 10, 32]}
