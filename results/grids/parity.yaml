title: Parity protocol
benches: [../grocery40.yaml]
seeds: [1, 2, 3]
common: {profile: cpu, recipe: imagenet-a}
rows:
  SimpleCIL: {method: simplecil, precision: fp32}
  EASE: {method: ease}
  SSIAT: {method: ssiat}
  RSIAT: {method: rsiat}
