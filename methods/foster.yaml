recipes:
  cifar100:
    source: "sun-hailong/LAMDA-PILOT at 2647455, exps/foster.json"
    nearest: "the config names ImageNet-1K weights, and the published figures ImageNet-21K"
    settings: {first_epochs: 20, epochs: 20, student_epochs: 20, lr: 1e-3, batch_size: 32, exemplars: 20}
  imagenet-r:
    source: "sun-hailong/LAMDA-PILOT at 2647455, exps/foster_inr.json"
    nearest: "the config names ImageNet-1K weights, and the published figures ImageNet-21K"
    settings: {first_epochs: 20, epochs: 20, student_epochs: 20, lr: 1e-3, batch_size: 32, exemplars: 20}
profiles:
  cpu:
    source: "learning rates chosen for DINOv2-small with --validation on grocery40"
    settings: {lr: 1e-2, backbone_lr_scale: 1e-3}
check: {exemplars: 3}
search:
  lr: {low: 3e-4, high: 0.03, scale: log}
  backbone_lr_scale: {low: 1e-4, high: 1, scale: log}
