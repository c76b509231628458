title: Frozen features on all of CIFAR-100
benches: [{bench: cifar100, split: B0I10}]
rows:
  SimpleCIL: {method: simplecil}
  RanPAC, no adapter: {method: ranpac, epochs: 0}
