title: ViT-B/16 at full size, on a few images
benches: [../grocery40.yaml]
common: {backbone: google/vit-base-patch16-224-in21k, split: B0I20, max_per_class: 5}
rows:
  SimpleCIL: {method: simplecil}
  RSIAT: {method: rsiat, recipe: imagenet-a, epochs: 3, set: {batch_size: 16}}
