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
profiles:
  cpu:
    source: "the shift chosen for DINOv2-small with --validation on grocery40 with five shots, from 0, 0.1, 0.25 and 0.5"
    settings: {shift: 0.25}
search:
  shift: {low: 0.02, high: 0.6, scale: log}
  sharpness: {low: 4, high: 64, scale: log}
