recipes:
  cifar100:
    source: "GengDavid/SLCA at 169d4e6, exps/slca/slca_cifar.json"
    settings: {epochs: 20, milestones: [18]}
  imagenet-r:
    source: "GengDavid/SLCA at 169d4e6, exps/slca/slca_imgnetr.json"
    settings: {epochs: 50, milestones: [40]}
  imagenet-a:
    source: "none is published, so this is the authors' ImageNet-R recipe"
    suggested: true
    settings: {epochs: 50, milestones: [40]}
  omnibenchmark:
    source: "none is published, so this is the authors' CIFAR-100 recipe"
    suggested: true
    settings: {epochs: 20, milestones: [18]}
  cub:
    source: "GengDavid/SLCA at 169d4e6, exps/slca/slca_cub.json"
    nearest: "the authors' config is for B0I20, on the official split of the images"
    settings: {epochs: 50, milestones: [40]}
  vtab:
    source: "none is published, so this is the authors' ImageNet-R recipe"
    suggested: true
    settings: {epochs: 50, milestones: [40]}
profiles:
  cpu:
    source: "batches of 32, and the backbone's rate chosen for DINOv2-small with --validation on grocery40, from 0.0001, 0.001 and 0.01 of the head's"
    settings: {backbone_lr_scale: 0.001, batch_size: 32}
search:
  lr: {low: 1e-3, high: 0.1, scale: log}
  backbone_lr_scale: {low: 1e-4, high: 0.1, scale: log}
  temperature: {choices: [0.05, 0.1, 0.2]}
check: {head_epochs: 2, head_samples: 16}
