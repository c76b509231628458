recipes:
  cifar100:
    source: "sun-hailong/LAMDA-PILOT at 2647455, exps/l2p.json"
    nearest: "the config names ImageNet-1K weights, and votes across each test batch"
    settings: {epochs: 5, batch_size: 16, lr: 0.001875}
  imagenet-r:
    source: "sun-hailong/LAMDA-PILOT at 2647455, exps/l2p_inr.json"
    nearest: "the config names ImageNet-1K weights, and votes across each test batch"
    settings: {epochs: 10, batch_size: 32, lr: 0.001875}
  imagenet-a:
    source: "none is published; this is the ImageNet-R recipe"
    suggested: true
    settings: {epochs: 10, batch_size: 32, lr: 0.001875}
  omnibenchmark:
    source: "none is published; this is the CIFAR-100 recipe"
    suggested: true
    settings: {epochs: 5, batch_size: 16, lr: 0.001875}
  cub:
    source: "none is published; this is the CIFAR-100 recipe"
    suggested: true
    settings: {epochs: 5, batch_size: 16, lr: 0.001875}
  vtab:
    source: "none is published; this is the CIFAR-100 recipe"
    suggested: true
    settings: {epochs: 5, batch_size: 16, lr: 0.001875}
profiles:
  cpu:
    source: "batches of 8, and the prompts' scale and the learning rate chosen for DINOv2-small with --validation on grocery40, in 5 trials"
    settings: {batch_size: 8, prompt_scale: 0.01, lr: 0.002}
presets:
  paper: {key_weight: 0.5, training_vote: false}
  jax: {length: 10, top_k: 4, key_weight: 1, clip_norm: 1, init: small, prompt_position: false}
search:
  lr: {low: 3e-4, high: 0.03, scale: log}
  length: {choices: [5, 10]}
  batch_size: {choices: [16, 32]}
