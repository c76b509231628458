title: Parity protocol
benches: [../grocery40.yaml]
seeds: [1, 2, 3]
common: {profile: cpu, recipe: imagenet-a}
rows:
  SimpleCIL: {method: simplecil, precision: fp32}
  RanPAC: {method: ranpac, set: {projection_dim: 2000}}
  EASE: {method: ease}
  MOS: {method: mos}
  SSIAT: {method: ssiat}
  RSIAT: {method: rsiat}
