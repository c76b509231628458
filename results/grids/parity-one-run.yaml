title: Parity protocol, where the authors' code was run once
benches: [../grocery40.yaml]
common: {profile: cpu, recipe: imagenet-a, normalise: none}
rows:
  TUNA: {method: tuna, set: {mean_scaling: released}}
  MiN: {method: min}
  InfLoRA: {method: inflora}
  # The settings that PILOT's L2P was run with.
  L2P: {method: l2p, epochs: 5, set: {init: small, lr: 0.0005, batch_size: 32, prompt_scale: 1}}
