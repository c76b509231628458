title: Choosing the cpu profiles of FeCAM and LoRanPAC on validation images
benches: [../grocery40.yaml]
common: {profile: cpu, recipe: imagenet-a, precision: fp32, validation: 0.25}
rows:
  SimpleCIL: {method: simplecil}
  FeCAM: {method: fecam, set: {diagonal_shrinkage: [0.3, 1, 3, 10], off_diagonal_shrinkage: [0, 1]}}
  LoRanPAC: {method: loranpac, set: {projection_dim: [2000, 10000], truncation: [0.25, 0.5, 0.75]}}
