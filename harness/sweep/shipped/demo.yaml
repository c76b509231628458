title: The main table in small
benches: [{bench: digits, split: B4I2}]
common: {profile: cpu, image_size: 56, max_per_class: 20}
# MOS, SSIAT and RSIAT score the first task with the head that they trained on it, which five epochs leave near chance.
rows:
  SimpleCIL: {method: simplecil}
  RanPAC: {method: ranpac}
  EASE: {method: ease, epochs: 2}
  MOS: {method: mos, epochs: 20}
  SSIAT: {method: ssiat, set: {first_epochs: 20, epochs: 3}}
  RSIAT: {method: rsiat, set: {first_epochs: 20, epochs: 3}}
