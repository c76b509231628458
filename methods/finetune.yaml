recipes:
  cifar100:
    source: "none is published; these are the settings of SSIAT's first task"
    suggested: true
    settings: {epochs: 20, lr: 0.01, batch_size: 48, weight_decay: 5e-4, scale: 20}
  imagenet-r:
    source: "none is published; these are the settings of SSIAT's first task"
    suggested: true
    settings: {epochs: 20, lr: 0.01, batch_size: 48, weight_decay: 5e-4, scale: 20}
  imagenet-a:
    source: "none is published; these are the settings of SSIAT's first task"
    suggested: true
    settings: {epochs: 20, lr: 0.01, batch_size: 48, weight_decay: 5e-4, scale: 20}
  omnibenchmark:
    source: "none is published; these are the settings of SSIAT's first task"
    suggested: true
    settings: {epochs: 20, lr: 0.01, batch_size: 48, weight_decay: 5e-4, scale: 20}
  cub:
    source: "none is published; these are the settings of SSIAT's first task"
    suggested: true
    settings: {epochs: 20, lr: 0.01, batch_size: 48, weight_decay: 5e-4, scale: 20}
  vtab:
    source: "none is published; these are the settings of SSIAT's first task"
    suggested: true
    settings: {epochs: 20, lr: 0.01, batch_size: 48, weight_decay: 5e-4, scale: 20}
search:
  lr: {low: 1e-3, high: 0.1, scale: log}
  scale: {choices: [10, 20, 30, 50]}
