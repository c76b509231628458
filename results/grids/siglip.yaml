title: SigLIP on 20 classes of CIFAR-100
benches: [{bench: ../cifar100-subset.yaml, split: B0I5}]
common: {backbone: google/siglip-base-patch16-224, precision: fp32, max_per_class: 20, first_tasks: 4}
tune: {trials: 8, validation: 0.4}
rows:
  Zero-shot: {method: zero_shot}
  SimpleCIL: {method: simplecil}
  RanPAC, no adapter: {method: ranpac, epochs: 0, set: {projection_dim: 2000}, tune: false}
  RAPF, the authors' settings: {method: rapf, recipe: cifar100, set: {identity_start: false}, tune: false}
  RAPF: {method: rapf}
against: Zero-shot
notes:
  - RAPF's authors made their settings for CLIP and 25 times as many images, and start its map at random.
  - The last row starts the map as the identity, and its settings were chosen on validation images.
