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
  - The authors' settings were made for CLIP, and for 25 times as many images. The last row's were chosen on validation images.
