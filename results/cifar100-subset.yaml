name: cifar100-subset
title: CIFAR-100 subset
split: B0I10
counts: {classes: 100, train: 10000, test: 4000}
source: 100 training and 40 test images of each class of CIFAR-100 (Krizhevsky, 2009).
terms: We know of no formal licence. Cite Krizhevsky, 2009.
