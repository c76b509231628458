recipes:
  cifar100:
    source: "sun-hailong/LAMDA-PILOT at 2647455, exps/coda_prompt.json"
    nearest: "the config names ImageNet-1K weights, leaves the classes unshuffled, and has views of its own"
    settings: {epochs: 20, batch_size: 128, lr: 0.001}
  imagenet-r:
    source: "sun-hailong/LAMDA-PILOT at 2647455, exps/coda_prompt_inr.json"
    nearest: "the config names ImageNet-1K weights, leaves the classes unshuffled, and has views of its own"
    settings: {epochs: 50, batch_size: 128, lr: 0.001}
  imagenet-a:
    source: "none is published; this is the ImageNet-R recipe"
    suggested: true
    settings: {epochs: 50, batch_size: 128, lr: 0.001}
  omnibenchmark:
    source: "none is published; this is the CIFAR-100 recipe"
    suggested: true
    settings: {epochs: 20, batch_size: 128, lr: 0.001}
  cub:
    source: "none is published; this is the ImageNet-R recipe"
    suggested: true
    settings: {epochs: 50, batch_size: 128, lr: 0.001}
  vtab:
    source: "none is published; this is the ImageNet-R recipe"
    suggested: true
    settings: {epochs: 50, batch_size: 128, lr: 0.001}
profiles:
  cpu:
    source: "batches of 8, and the learning rate chosen for DINOv2-small with --validation on grocery40, from 0.002 and 0.008"
    settings: {batch_size: 8, lr: 0.002}
presets:
  paper: {orthogonalise: once, ortho_weight: 0.1}
search:
  lr: {low: 3e-4, high: 0.03, scale: log}
  batch_size: {choices: [32, 64, 128]}
check: {blocks: 2, pool_size: 24}
