title: Learning rates for whole-backbone tuning of DINOv2-small
benches: [../grocery40.yaml]
common: {profile: cpu, normalise: none, recipe: imagenet-r, split: B0I40, max_per_class: 16, validation: 0.25}
rows:
  FOSTER, lr 0.001: {method: foster, set: {lr: 0.001, backbone_lr_scale: [1, 0.01, 0.001]}}
  FOSTER, lr 0.003: {method: foster, set: {lr: 0.003, backbone_lr_scale: [0.001, 0.0001]}}
  FOSTER, lr 0.01: {method: foster, set: {lr: 0.01, backbone_lr_scale: [0.001, 0.0001]}}
  FOSTER: {method: foster, set: {lr: [0.03, 0.1], backbone_lr_scale: [0.0001]}}
  TagFex: {method: tagfex, set: {lr: [0.01, 0.03], backbone_lr_scale: [0.0001]}}
