extends: field
title: The whole field, with the authors' quirks
benches: [../grocery40.yaml]
common: {profile: cpu, normalise: none, recipe: imagenet-a}
rows:
  L2P: {method: l2p, group: Prompts, set: {batch_size: 32, init: small, prompt_scale: 1, lr: 0.0005}}
  DualPrompt: {method: dualprompt, group: Prompts, set: {batch_size: 24, init: wide, lr: 0.005}}
  CODA-Prompt: {method: coda_prompt, group: Prompts, set: {batch_size: 32, lr: 0.03}}
  MACIL: {method: macil, group: LoRA, set: {paired_drift: false}}
  SSIAT: {method: ssiat, group: Adapters, set: {paired_drift: false}}
  TUNA: {method: tuna, group: Adapters, set: {mean_scaling: released}}
  CaRE: {method: care, group: Adapters, set: {mean_scaling: released}}
  RSIAT: {method: rsiat, group: Adapters, set: {paired_drift: false}}
