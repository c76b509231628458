title: Five-shot learning
# The shots here are our own choice of images. examples/few-shot/official-lists.yaml takes those of the papers.
benches:
  - {bench: cifar100, split: B60I5}
  - {bench: cub, split: B100I10}
common: {shots: 5}
rows:
  SimpleCIL: {method: simplecil}
  TEEN: {method: teen}
  FeCAM: {method: fecam, set: {preset: pilot}}
  RanPAC: {method: ranpac}
  LoRanPAC: {method: loranpac}
  SSIAT: {method: ssiat, set: {paired_drift: true}}
  RSIAT: {method: rsiat, set: {paired_drift: true}}
against: SimpleCIL
notes:
  - FeCAM has the classifier that its authors use with few shots.
