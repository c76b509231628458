extends: table1
title: Long sequences, and a large first task
benches:
  - {bench: cifar100, split: B0I5}
  - {bench: cifar100, split: B0I2}
  - {bench: imagenet-r, split: B0I5}
  - {bench: cifar100, split: B50I10}
  - {bench: imagenet-r, split: B100I20}
notes:
  - Each method keeps the recipe of the benchmark's own split.
