title: Choosing the cpu profile's rates over domains, on validation images
benches: [../pacs-subset.yaml]
common: {profile: cpu, precision: fp32, max_per_class: 12, validation: 0.33}
rows:
  SimpleCIL: {method: simplecil, domain_labels: pairs}
  DUCT: {method: duct, set: {backbone_lr_scale: [0.0001, 0.001, 0.01]}}
  S-iPrompts, 0.001: {method: s-iprompts, set: {first_lr: 0.001, lr: 0.001}}
  S-iPrompts, 0.003: {method: s-iprompts, set: {first_lr: 0.003, lr: 0.003}}
  S-iPrompts, 0.01: {method: s-iprompts, set: {first_lr: 0.01, lr: 0.01}}
  S-iPrompts, 0.03: {method: s-iprompts, set: {first_lr: 0.03, lr: 0.03}}
  S-iPrompts, 0.1: {method: s-iprompts, set: {first_lr: 0.1, lr: 0.1}}
