title: The two parity misses, over six seeds
benches: [../grocery40.yaml]
seeds: [1, 2, 3, 4, 5, 6]
common: {profile: cpu, recipe: imagenet-a}
rows:
  RanPAC: {method: ranpac, set: {projection_dim: 2000}}
  MOS: {method: mos}
