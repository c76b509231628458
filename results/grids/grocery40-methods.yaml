extends: table1
title: Six methods on grocery40
benches: [../grocery40.yaml]
order_seeds: [1993, 1996, 1997]
common: {profile: cpu, normalise: none, recipe: imagenet-a}
rows:
  SSIAT: {method: ssiat, set: {paired_drift: false}}
  RSIAT: {method: rsiat, set: {paired_drift: false}}
