title: Choosing the cpu profile's rates over domains, on validation images
benches: [../pacs-subset.yaml]
common: {profile: cpu, precision: fp32, max_per_class: 12, validation: 0.33}
rows:
  SimpleCIL: {method: simplecil, domain_labels: pairs}
  DUCT: {method: duct, set: {backbone_lr_scale: [0.0001, 0.001, 0.01]}}
  S-iPrompts, unscaled: {method: s-iprompts, set: {batch_size: 16, first_lr: 0.003, lr: 0.003, length: 10, prompt_scale: 1}}
  S-iPrompts, 0.001:
    method: s-iprompts
    set: {batch_size: 4, first_lr: 0.001, lr: 0.001, length: [2, 10], prompt_scale: [0.003, 0.03]}
  S-iPrompts, 0.0003:
    method: s-iprompts
    set: {batch_size: 4, first_lr: 0.0003, lr: 0.0003, length: 10, prompt_scale: 0.01}
  S-iPrompts, 0.003:
    method: s-iprompts
    set: {batch_size: 4, first_lr: 0.003, lr: 0.003, length: [1, 2], prompt_scale: 0.03}
