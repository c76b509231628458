extends: table1
title: Six methods on a subset of CIFAR-100
benches: [../cifar100-subset.yaml]
common: {profile: cpu, normalise: none, recipe: cifar100}
rows:
  SSIAT: {method: ssiat, set: {paired_drift: false}}
  RSIAT: {method: rsiat, set: {paired_drift: false}}
