recipes:
  cifar100:
    source: "ASCIIJK/MiN-NeurIPS2025 at 292d883, MiN-cifar-10steps.json"
    nearest: "the authors normalise pixels and use other views"
    settings: {first_epochs: 10, epochs: 10, ridge: 100}
  imagenet-r:
    source: "ASCIIJK/MiN-NeurIPS2025 at 292d883, MiN-inr-10steps.json"
    nearest: "the authors normalise pixels and use other views"
    settings: {first_epochs: 10, epochs: 10, ridge: 500}
  imagenet-a:
    source: "ASCIIJK/MiN-NeurIPS2025 at 292d883, MiN-cub-10steps.json"
    nearest: "the authors have no config for it, so this is their CUB recipe"
    suggested: true
    settings: {first_epochs: 10, epochs: 10, ridge: 100}
  omnibenchmark:
    source: "ASCIIJK/MiN-NeurIPS2025 at 292d883, MiN-omni-10steps.json"
    nearest: "the authors normalise pixels and use other views"
    settings: {first_epochs: 20, epochs: 10, ridge: 500}
  cub:
    source: "ASCIIJK/MiN-NeurIPS2025 at 292d883, MiN-cub-10steps.json"
    nearest: "the authors' config is for B0I20, with normalised pixels and other views"
    settings: {first_epochs: 10, epochs: 10, ridge: 100}
  vtab:
    source: "ASCIIJK/MiN-NeurIPS2025 at 292d883, MiN-cub-10steps.json"
    nearest: "the authors have no config for it, so this is their CUB recipe"
    suggested: true
    settings: {first_epochs: 10, epochs: 10, ridge: 100}
profiles:
  cpu:
    source: "rates chosen for DINOv2-small with --validation on grocery40, from 0.0003, 0.001 and 0.003"
    settings: {first_lr: 0.003, lr: 0.003, projection_dim: 2000}
presets:
  # Without noise_projections: normal, which ruins the features at the released rates.
  paper:
    sample_noise: true
    silent_tasks: 0
    first_task_tuning: false
    learn_mixture: true
    mixture_reference: current
    mixture_temperature: 2
    schedule: cosine
search:
  first_lr: {low: 1e-4, high: 0.01, scale: log}
  lr: {low: 1e-4, high: 0.03, scale: log}
  ridge: {low: 10, high: 1000, scale: log}
check: {projection_dim: 128, bottleneck: 8}
