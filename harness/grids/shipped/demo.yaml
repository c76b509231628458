title: The main table in small
benches: [digits]
common: {profile: cpu, max_per_class: 20}
rows:
  SimpleCIL: {method: simplecil}
  RanPAC: {method: ranpac, set: {projection_dim: 2000}}
  EASE: {method: ease}
  MOS: {method: mos}
  SSIAT: {method: ssiat}
  RSIAT: {method: rsiat}
  SSIAT, paired drift: {method: ssiat, set: {paired_drift: true}}
  RSIAT, paired drift: {method: rsiat, set: {paired_drift: true}}
notes:
  - >-
    SSIAT and RSIAT follow their authors' code, which estimates how old classes drift from unrelated pairs of images.
    On data this small and this alike, that misplaces the old classes. Paired drift compares each image with itself.
