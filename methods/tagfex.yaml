recipes:
  cifar100:
    source: "sun-hailong/LAMDA-PILOT at 2647455, exps/der.json"
    nearest: "no ViT recipe for TagFex is published, so this is that of DER, its base method"
    settings: {first_epochs: 10, epochs: 10, lr: 1e-3, batch_size: 32, exemplars: 20}
  imagenet-r:
    source: "sun-hailong/LAMDA-PILOT at 2647455, exps/der_inr.json"
    nearest: "no ViT recipe for TagFex is published, so this is that of DER, its base method"
    settings: {first_epochs: 10, epochs: 10, lr: 1e-3, batch_size: 64, exemplars: 20}
profiles:
  cpu:
    source: "learning rates chosen for DINOv2-small with --validation on grocery40"
    settings: {lr: 1e-2, backbone_lr_scale: 1e-4}
check: {exemplars: 3}
search:
  lr: {low: 3e-4, high: 0.03, scale: log}
  backbone_lr_scale: {low: 1e-4, high: 1, scale: log}
