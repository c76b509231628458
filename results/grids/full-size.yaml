title: The paper's weights at full size, on a few images
benches: [../grocery40.yaml]
common: {split: B0I20, max_per_class: 5}
rows:
  SimpleCIL: {method: simplecil}
  RSIAT: {method: rsiat, recipe: imagenet-a, epochs: 3, set: {batch_size: 16, paired_drift: false}}
