recipes:
  cifar100:
    source: "RanPAC/RanPAC at 012927f, args/cifar224_publish.csv, row 7"
    nearest: "the authors' test view has no crop; ours is the one that all methods share"
    settings: {epochs: 20, lr: 0.01, batch_size: 48, weight_decay: 5e-4, projection_dim: 10000}
  imagenet-r:
    source: "RanPAC/RanPAC at 012927f, args/imagenetr_publish.csv, row 7"
    nearest: "the authors tune SSF on ImageNet-1K weights; this is their common recipe with the adapter"
    settings: {epochs: 20, lr: 0.01, batch_size: 48, weight_decay: 5e-4, projection_dim: 10000}
  imagenet-a:
    source: "RanPAC/RanPAC at 012927f, args/imageneta_publish.csv, row 7"
    nearest: "the authors tune SSF on ImageNet-1K weights; this is their common recipe with the adapter"
    settings: {epochs: 20, lr: 0.01, batch_size: 48, weight_decay: 5e-4, projection_dim: 10000}
  omnibenchmark:
    source: "RanPAC/RanPAC at 012927f, args/omnibenchmark_publish.csv, row 7"
    nearest: "the authors tune deep prompts; this is their common recipe with the adapter"
    settings: {epochs: 20, lr: 0.01, batch_size: 48, weight_decay: 5e-4, projection_dim: 10000}
  cub:
    source: "RanPAC/RanPAC at 012927f, args/cub_publish.csv, row 7"
    nearest: "the authors' config is for B0I20 on ImageNet-1K weights"
    settings: {epochs: 20, lr: 0.01, batch_size: 48, weight_decay: 5e-4, projection_dim: 10000}
  vtab:
    source: "RanPAC/RanPAC at 012927f, args/vtab_publish.csv, row 7"
    nearest: "the authors tune SSF on ImageNet-1K weights; this is their common recipe with the adapter"
    settings: {epochs: 20, lr: 0.01, batch_size: 48, weight_decay: 5e-4, projection_dim: 10000}
  domainnet:
    source: "RanPAC/RanPAC at 012927f, args/domainnet_publish.csv, row 7"
    settings: {epochs: 20, lr: 0.01, batch_size: 48, weight_decay: 5e-4, projection_dim: 10000}
  core50:
    source: "RanPAC/RanPAC at 012927f, args/core50_publish.csv, row 7"
    settings: {epochs: 20, lr: 0.01, batch_size: 48, weight_decay: 5e-4, projection_dim: 10000}
  office-home:
    source: "none is published, so this is the authors' DomainNet recipe"
    suggested: true
    settings: {epochs: 20, lr: 0.01, batch_size: 48, weight_decay: 5e-4, projection_dim: 10000}
  digits:
    source: "the learning rate chosen with --validation for DINOv2-small at 56 px, from 0.01 and 0.03"
    settings: {lr: 0.01, batch_size: 8, projection_dim: 2000}
check: {projection_dim: 128}
search:
  lr: {low: 1e-3, high: 0.1, scale: log}
  weight_decay: {low: 1e-5, high: 1e-2, scale: log}
