recipes:
  cifar100:
    source: "LAMDA-CL/ICCV2025-TUNA at 77d4f10, exps/tuna_cifar.json"
    nearest: "the authors' config is for B0I5"
    settings: {epochs: 15, lr: 0.01, batch_size: 16}
  imagenet-r:
    source: "LAMDA-CL/ICCV2025-TUNA at 77d4f10, exps/tuna_imgr.json"
    settings: {epochs: 10, lr: 0.02, batch_size: 32, orth_weight: 1e-3, mean_scaling: released}
  imagenet-a:
    source: "LAMDA-CL/ICCV2025-TUNA at 77d4f10, exps/tuna_imga.json"
    settings:
      epochs: 20
      lr: 0.01
      batch_size: 16
      margin: 0.3
      orth_weight: 1e-3
      head_epochs: 10
      head_lr: 0.01
      mean_scaling: released
  omnibenchmark:
    source: "LAMDA-CL/ICCV2025-TUNA at 77d4f10, exps/tuna_cifar.json"
    nearest: "the authors have no config for it, so this is their CIFAR-100 recipe"
    suggested: true
    settings: {epochs: 15, lr: 0.01, batch_size: 16}
  cub:
    source: "LAMDA-CL/ICCV2025-TUNA at 77d4f10, exps/tuna_cifar.json"
    nearest: "the authors have no config for it, so this is their CIFAR-100 recipe"
    suggested: true
    settings: {epochs: 15, lr: 0.01, batch_size: 16}
  vtab:
    source: "LAMDA-CL/ICCV2025-TUNA at 77d4f10, exps/tuna_cifar.json"
    nearest: "the authors have no config for it, so this is their CIFAR-100 recipe"
    suggested: true
    settings: {epochs: 15, lr: 0.01, batch_size: 16}
  digits:
    source: "the scale chosen with --validation for DINOv2-small at 56 px, from 3 and 6; at 20, training oscillates"
    settings: {scale: 6, batch_size: 8}
# The released scaling of class means assumes tasks of one size, so it is kept only where a published figure rests on it.
quirk_splits: {imagenet-r: B0I20, imagenet-a: B0I20}
profiles:
  cpu:
    source: "the learning rate chosen for DINOv2-small with --validation on grocery40, from 0.003, 0.01 and 0.03"
    settings: {lr: 0.01}
presets:
  paper: {second_adapter: universal, fresh_adapters: true, freeze_stored: true, orth_form: entries, orth_weight: 1e-3}
search:
  lr: {low: 1e-3, high: 0.1, scale: log}
  head_lr: {low: 1e-3, high: 0.05, scale: log}
  margin: {choices: [0, 0.1, 0.3]}
check: {head_epochs: 2}
