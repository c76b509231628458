recipes:
  cifar100:
    source: "zhoudw-zdw/RevisitingCIL at a2e6b71, exps/aper_adapter/cifar224_5_5_vit-b_adapter.json"
    nearest: "the authors' config is for B0I5"
    settings: {epochs: 20, lr: 0.01, batch_size: 48, weight_decay: 5e-4}
  imagenet-r:
    source: "sun-hailong/LAMDA-PILOT at 2647455, exps/aper_aperpter_inr.json"
    nearest: "the config names ImageNet-1K weights; the authors' own is for B0I5"
    settings: {epochs: 10, lr: 0.05, batch_size: 16, weight_decay: 5e-3}
  imagenet-a:
    source: "zhoudw-zdw/RevisitingCIL at a2e6b71, exps/aper_adapter, the ImageNet-A config"
    nearest: "the authors' config is for B0I10"
    settings: {epochs: 20, lr: 0.01, batch_size: 48, weight_decay: 5e-4}
  omnibenchmark:
    source: "zhoudw-zdw/RevisitingCIL at a2e6b71, exps/aper_adapter, the OmniBenchmark config"
    settings: {epochs: 20, lr: 0.01, batch_size: 48, weight_decay: 5e-4}
  cub:
    source: "zhoudw-zdw/RevisitingCIL at a2e6b71, exps/aper_adapter, the CUB config"
    settings: {epochs: 20, lr: 0.01, batch_size: 48, weight_decay: 5e-4}
  vtab:
    source: "zhoudw-zdw/RevisitingCIL at a2e6b71, exps/aper_adapter, the VTAB config"
    settings: {epochs: 20, lr: 0.01, batch_size: 48, weight_decay: 5e-4}
search:
  lr: {low: 1e-3, high: 0.1, scale: log}
  weight_decay: {low: 1e-5, high: 1e-2, scale: log}
  batch_size: {choices: [16, 24, 48]}
