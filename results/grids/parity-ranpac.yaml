title: RanPAC under the parity protocol, over 24 seeds
benches: [../grocery40.yaml]
seeds: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24]
common: {profile: cpu, recipe: imagenet-a, normalise: none}
rows:
  RanPAC: {method: ranpac, set: {projection_dim: 2000}}
