title: Choosing the digits recipes on validation images
benches: [digits]
common: {profile: cpu, image_size: 56, max_per_class: 34, validation: 0.4, recipe: defaults}
rows:
  SimpleCIL: {method: simplecil}
  RanPAC: {method: ranpac, set: {projection_dim: 2000, batch_size: 8, lr: [0.01, 0.03]}}
  EASE: {method: ease, set: {batch_size: 8, lr: [0.015, 0.05]}}
  MOS: {method: mos, set: {batch_size: 8, lr: [0.015, 0.05]}}
  SSIAT: {method: ssiat, set: {paired_drift: true, batch_size: 8, first_lr: 0.003, lr: [0.003, 0.01], scale: [3, 6, 20]}}
  RSIAT: {method: rsiat, set: {paired_drift: true, batch_size: 8, first_lr: 0.003, lr: 0.003, scale: [6, 20]}}
