extends: table2
title: Exemplar methods on grocery40
benches: [../grocery40.yaml]
common: {profile: cpu, normalise: none, recipe: imagenet-r}
rows:
  RSIAT: {method: rsiat, recipe: imagenet-a, set: {paired_drift: false}}
  FOSTER, empty memory: {method: foster, set: {exemplars: 0}}
  TagFex, empty memory: {method: tagfex, set: {exemplars: 0}}
