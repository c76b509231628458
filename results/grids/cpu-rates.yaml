title: Choosing the cpu profile's rates on validation images
benches: [../grocery40.yaml]
common: {profile: cpu, normalise: none, recipe: imagenet-a, max_per_class: 16, validation: 0.25, first_tasks: 2}
rows:
  SimpleCIL: {method: simplecil}
  InfLoRA: {method: inflora, set: {batch_size: 32, lr: [0.0005, 0.002, 0.008]}}
  MACIL: {method: macil, set: {paired_drift: false, lr: [0.001, 0.003, 0.01]}}
  SD-LoRA, 0.001: {method: sd_lora, set: {batch_size: 32, first_lr: 0.001, lr: 0.001}}
  SD-LoRA, 0.003: {method: sd_lora, set: {batch_size: 32, first_lr: 0.003, lr: 0.003}}
  SD-LoRA, 0.01: {method: sd_lora, set: {batch_size: 32, first_lr: 0.01, lr: 0.01}}
  SLCA: {method: slca, set: {batch_size: 32, backbone_lr_scale: [0.0001, 0.001, 0.01]}}
