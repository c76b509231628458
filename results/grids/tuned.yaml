title: Tuned against untuned, on the first 20 classes of grocery40
benches: [../grocery40.yaml]
common: {profile: cpu, normalise: none, recipe: imagenet-a, max_per_class: 12, first_tasks: 2, epochs: 3}
tune: {trials: 5, validation: 0.25}
rows:
  APER, untuned: {method: aper, tune: false}
  APER: {method: aper}
  RanPAC, untuned: {method: ranpac, set: {projection_dim: 2000}, tune: false}
  RanPAC: {method: ranpac, set: {projection_dim: 2000}}
  SSIAT, untuned: {method: ssiat, set: {paired_drift: false}, tune: false}
  SSIAT: {method: ssiat, set: {paired_drift: false}}
