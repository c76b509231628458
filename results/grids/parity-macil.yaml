title: MACIL under the parity protocol, over five seeds
benches: [../grocery40.yaml]
seeds: [1, 2, 3, 4, 5]
common: {profile: cpu, recipe: imagenet-a, normalise: none, precision: fp32}
rows:
  MACIL: {method: macil, set: {paired_drift: false}}
