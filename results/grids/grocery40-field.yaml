extends: field
title: The whole field, with the authors' quirks
benches: [../grocery40.yaml]
common: {profile: cpu, normalise: none, recipe: imagenet-a}
rows:
  MACIL: {method: macil, group: LoRA, set: {paired_drift: false}}
  SSIAT: {method: ssiat, group: Adapters, set: {paired_drift: false}}
  TUNA: {method: tuna, group: Adapters, set: {mean_scaling: released}}
  CaRE: {method: care, group: Adapters, set: {mean_scaling: released}}
  RSIAT: {method: rsiat, group: Adapters, set: {paired_drift: false}}
