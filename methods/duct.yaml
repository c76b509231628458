recipes:
  domainnet:
    source: "Estrella-fugaz/CVPR25-DUCT at ecfb579, configs/Template_domainnet_duct.json"
    settings: {epochs: 15, backbone_lr_scale: 0.01, transport_entropy: 0.01}
  office-home:
    source: "Estrella-fugaz/CVPR25-DUCT at ecfb579, configs/Template_officehome_duct.json"
    nearest: "the authors' split of the images cannot be rebuilt, and their train view adds brightness jitter"
    settings: {epochs: 15, backbone_lr_scale: 0.01, transport_entropy: 0.1}
  core50:
    source: "Estrella-fugaz/CVPR25-DUCT at ecfb579, configs/Template_core50_duct.json"
    settings: {epochs: 10, backbone_lr_scale: 0.001, transport_entropy: 0.2}
profiles:
  cpu:
    source: "batches of 16, and the backbone's rate chosen for DINOv2-small with --validation on PACS, from 0.0001, 0.001 and 0.01 of the head's"
    settings: {batch_size: 16, backbone_lr_scale: 0.0001}
presets:
  first-release: {slow_epochs: 5}
search:
  lr: {low: 0.01, high: 0.3, scale: log}
  backbone_lr_scale: {low: 1e-4, high: 0.03, scale: log}
  merge_weight: {choices: [0.1, 0.25, 0.5]}
check: {head_epochs: 2}
