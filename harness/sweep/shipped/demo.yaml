title: The main table in small
benches: [digits]
common: {profile: cpu, image_size: 56, max_per_class: 20}
rows:
  SimpleCIL: {method: simplecil}
  RanPAC: {method: ranpac}
  EASE: {method: ease}
  MOS: {method: mos}
  SSIAT: {method: ssiat}
  RSIAT: {method: rsiat}
