# Its rows share one pass over 60,000 images.
title: Frozen features on all of CIFAR-100, without the crop
benches: [{bench: cifar100, split: B0I10}]
common: {view: centre}
rows:
  SimpleCIL: {method: simplecil}
  RanPAC, no adapter or projection: {method: ranpac, epochs: 0, set: {projection_dim: 0}}
  RanPAC, no adapter: {method: ranpac, epochs: 0}
  FeCAM: {method: fecam}
quoted: cifar100-centre
