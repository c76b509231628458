# The authors' configs all have the same values, which are the defaults.
recipes:
  cifar100:
    source: "fwu11/MACIL at 5bb6bd0, exps/cifar10.json"
  imagenet-r:
    source: "fwu11/MACIL at 5bb6bd0, exps/imgr10.json"
  imagenet-a:
    source: "fwu11/MACIL at 5bb6bd0, exps/imga10.json"
  omnibenchmark:
    source: "none is published, so these are the values of the authors' other configs"
    suggested: true
  cub:
    source: "fwu11/MACIL at 5bb6bd0, exps/cub10.json"
    nearest: "the authors' config is for B0I20"
  vtab:
    source: "none is published, so these are the values of the authors' other configs"
    suggested: true
presets:
  paper: {paired_drift: true}
search:
  lr: {low: 1e-3, high: 0.1, scale: log}
  covariance_weight: {low: 0.1, high: 10, scale: log}
  patch_weight: {low: 0.04, high: 4, scale: log}
check: {head_epochs: 2, head_samples: 16}
