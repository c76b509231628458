title: MOS under the parity protocol, over six seeds
benches: [../grocery40.yaml]
seeds: [1, 2, 3, 4, 5, 6]
common: {profile: cpu, recipe: imagenet-a, normalise: none}
rows:
  MOS: {method: mos}
