recipes:
  cifar100:
    source: "LMMMEng/CaRE at d90800a, exps/care_cifar_inc10"
    nearest: "the authors normalise pixels and use other views"
    settings: {epochs: 60, lr: 0.05, batch_size: 64, mean_scaling: unscaled}
  imagenet-r:
    source: "LMMMEng/CaRE at d90800a, exps/care_inr_inc20"
    settings: {epochs: 60, lr: 0.02, batch_size: 32}
  imagenet-a:
    source: "LMMMEng/CaRE at d90800a, exps/care_ina_inc20"
    nearest: "the authors normalise pixels and use other views"
    settings:
      epochs: 20
      lr: 0.01
      batch_size: 16
      margin: 0.3
      probe_loss: plain
      head_epochs: 10
      head_lr: 0.01
      covariance: diagonal
  omnibenchmark:
    source: "LMMMEng/CaRE at d90800a, exps/care_ob_inc5"
    nearest: "the authors' config is for B0I5"
    settings: {epochs: 20, lr: 0.01, batch_size: 16}
  cub:
    source: "LMMMEng/CaRE at d90800a, exps/care_ob_inc5"
    nearest: "the authors have no config for it, so this is their OmniBenchmark recipe"
    suggested: true
    settings: {epochs: 20, lr: 0.01, batch_size: 16}
  vtab:
    source: "LMMMEng/CaRE at d90800a, exps/care_vtab_inc10"
    nearest: "the authors shuffle the classes, normalise pixels and use other views"
    settings: {epochs: 30, lr: 0.01, batch_size: 16}
  digits:
    source: "the scale chosen with --validation for DINOv2-small at 56 px, from 3 and 6; at 20, training oscillates"
    settings: {scale: 3, batch_size: 8}
# The released scaling of class means assumes tasks of one size, so it is kept only where a published figure rests on it.
quirk_splits: {imagenet-r: B0I20, imagenet-a: B0I20, vtab: B0I10}
profiles:
  cpu:
    source: "the learning rate chosen for DINOv2-small with --validation on grocery40, from 0.001, 0.003 and 0.01"
    settings: {lr: 0.003}
presets:
  paper: {single_pass: true, route_from: token}
search:
  lr: {low: 3e-3, high: 0.1, scale: log}
  head_lr: {low: 1e-3, high: 0.05, scale: log}
  margin: {choices: [0, 0.1, 0.3]}
check: {head_epochs: 2}
