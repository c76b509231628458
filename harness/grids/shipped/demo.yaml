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
