extends: table1
title: Six methods on a subset of CIFAR-100
benches: [../cifar100-subset.yaml]
common: {profile: cpu, recipe: cifar100}
