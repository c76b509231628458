title: SimpleCIL on all of CIFAR-100, over five class orders
benches:
  - {bench: cifar100, split: B0I5, title: B0I5}
  - {bench: cifar100, split: B0I10, title: B0I10}
order_seeds: [1993, 1994, 1995, 1996, 1997]
rows:
  SimpleCIL: {method: simplecil}
