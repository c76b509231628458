recipes:
  cifar100:
    source: "sun-hailong/LAMDA-PILOT at 2647455, exps/dualprompt.json"
    nearest: "the config names ImageNet-1K weights, and votes across each test batch"
    settings: {epochs: 5, batch_size: 24, lr: 0.001}
  imagenet-r:
    source: "sun-hailong/LAMDA-PILOT at 2647455, exps/dualprompt_inr.json"
    nearest: "the config names ImageNet-1K weights, and votes across each test batch"
    settings: {epochs: 10, batch_size: 24, lr: 0.001}
  imagenet-a:
    source: "none is published; this is the ImageNet-R recipe"
    suggested: true
    settings: {epochs: 10, batch_size: 24, lr: 0.001}
  omnibenchmark:
    source: "none is published; this is the CIFAR-100 recipe"
    suggested: true
    settings: {epochs: 5, batch_size: 24, lr: 0.001}
  cub:
    source: "none is published; this is the CIFAR-100 recipe"
    suggested: true
    settings: {epochs: 5, batch_size: 24, lr: 0.001}
  vtab:
    source: "none is published; this is the CIFAR-100 recipe"
    suggested: true
    settings: {epochs: 5, batch_size: 24, lr: 0.001}
profiles:
  cpu:
    source: "batches of 8, and the first values and the learning rate chosen for DINOv2-small with --validation on grocery40, in 4 trials"
    settings: {batch_size: 8, init: small, lr: 0.002}
presets:
  paper: {slots: paired, expert_length: 20, key_weight: 1, training_vote: false}
  jax: {slots: paired, key_weight: 1, clip_norm: 1, init: small}
search:
  lr: {low: 3e-4, high: 0.03, scale: log}
  expert_length: {choices: [5, 20]}
  slots: {choices: [mixed, paired]}
check: {general_blocks: 1, expert_blocks: 1, pool_size: 2}
