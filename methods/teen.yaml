# TEEN's own code has no ViT. These values are those of Goswami et al., who tune an adapter first.
recipes:
  cifar100:
    source: "dipamgoswami/FSCIL-Calibration at fc4c232, a comment in models/adam_adapter.py"
    suggested: true
    settings: {sharpness: 16, shift: 0.25}
  cub:
    source: "dipamgoswami/FSCIL-Calibration at fc4c232, models/adam_adapter.py"
    nearest: "they tune an adapter first, on ImageNet-1K weights and CUB's official split"
    settings: {sharpness: 16, shift: 0.1}
  imagenet-r: &unpublished
    source: "none is published; these are the settings for CUB"
    suggested: true
    settings: {sharpness: 16, shift: 0.1}
  imagenet-a: *unpublished
  omnibenchmark: *unpublished
  vtab: *unpublished
search:
  shift: {low: 0.02, high: 0.6, scale: log}
  sharpness: {low: 4, high: 64, scale: log}
