recipes:
  cifar100:
    source: "dipamgoswami/FeCAM at d2479b7, FeCAM_vit_cifar100.py"
    nearest: "the authors resize bilinearly with no crop, and take the classes in label order"
    settings: {diagonal_shrinkage: 1, off_diagonal_shrinkage: 0}
  imagenet-r:
    source: "dipamgoswami/FeCAM at d2479b7, FeCAM_vit_imagenet-r.py"
    nearest: "the authors resize bilinearly, and draw a split of their own"
    settings: {diagonal_shrinkage: 10, off_diagonal_shrinkage: 10}
  core50:
    source: "dipamgoswami/FeCAM at d2479b7, FeCAM_vit_core50.py"
    nearest: "the authors resize bilinearly"
    settings: {diagonal_shrinkage: 1, off_diagonal_shrinkage: 0}
  imagenet-a: &unpublished
    source: "none is published; these are the authors' settings for CIFAR-100 and CORe50"
    suggested: true
    settings: {diagonal_shrinkage: 1, off_diagonal_shrinkage: 0}
  omnibenchmark: *unpublished
  cub: *unpublished
  vtab: *unpublished
  domainnet: *unpublished
  office-home: *unpublished
profiles:
  cpu:
    source: "the shrinkage chosen for DINOv2-small with --validation on grocery40, in 8 trials"
    settings: {diagonal_shrinkage: 3, off_diagonal_shrinkage: 0}
presets:
  pilot: {classifier: pilot}
search:
  diagonal_shrinkage: {low: 0.3, high: 30, scale: log}
  off_diagonal_shrinkage: {choices: [0, 1]}
