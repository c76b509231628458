title: Parity protocol
benches: [../grocery40.yaml]
seeds: [1, 2, 3]
common: {profile: cpu, recipe: imagenet-a, normalise: none}
rows:
  SimpleCIL: {method: simplecil, precision: fp32}
  EASE: {method: ease}
  SSIAT: {method: ssiat, set: {paired_drift: false}}
  RSIAT: {method: rsiat, set: {paired_drift: false}}
