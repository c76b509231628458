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
presets:
  paper: {decomposed: tokens, unit_rows: true}
search:
  lr: {low: 1e-4, high: 1e-2, scale: log}
  threshold: {choices: [0.9, 0.95, 0.98, 0.99]}
  rank: {choices: [4, 10, 32]}
