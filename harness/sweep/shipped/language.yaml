title: With a vision-language model
benches: [cifar100, imagenet-r, imagenet-a, {bench: cub, split: B0I20}]
common: {backbone: openai/clip-vit-base-patch16}
rows:
  Zero-shot: {method: zero_shot, group: With names}
  RAPF: {method: rapf, group: With names}
  MG-CLIP: {method: mg_clip, group: With names}
  SimpleCIL: {method: simplecil, group: Vision tower alone}
  RanPAC: {method: ranpac, group: Vision tower alone}
  EASE: {method: ease, group: Vision tower alone}
  SSIAT: {method: ssiat, group: Vision tower alone}
  MOS: {method: mos, group: Vision tower alone}
  RSIAT: {method: rsiat, group: Vision tower alone}
against: Zero-shot
quoted: language
notes:
  - CLIP's training data may hold these test images, so read each figure beside zero-shot's.
  - The rows without names keep the recipes that were made for ImageNet-21K weights.
