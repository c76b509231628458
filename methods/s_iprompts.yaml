# No released config runs this method. The authors' README says that their S-liPrompts configs serve it too.
recipes:
  domainnet:
    source: "iamwangyabin/S-Prompts at a26e822, configs/domainnet_slip.json, which is for S-liPrompts"
    suggested: true
    settings: {first_epochs: 30, epochs: 30}
  office-home:
    source: "none is published, so this is the authors' DomainNet config for S-liPrompts"
    suggested: true
    settings: {first_epochs: 30, epochs: 30}
  core50:
    source: "iamwangyabin/S-Prompts at a26e822, configs/core50_slip.json, which is for S-liPrompts"
    suggested: true
    settings: {first_epochs: 20, epochs: 20}
profiles:
  cpu:
    source: "chosen for DINOv2-small with --validation on PACS, in 8 trials"
    settings: {batch_size: 4, first_lr: 0.001, lr: 0.001, length: 2, prompt_scale: 0.03}
search:
  lr: {low: 1e-3, high: 0.1, scale: log}
  first_lr: {low: 1e-3, high: 0.1, scale: log}
  length: {choices: [5, 10, 20]}
