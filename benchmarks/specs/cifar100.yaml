name: cifar100
title: CIFAR-100
aliases: [cifar, cifar224, cifar-100-python, cifar-100-binary]
split: B0I10
counts: {classes: 100, train: 50000, test: 10000}
mean_pixels: 1024
download:
  filename: cifar-100-binary.tar.gz
  url: https://www.cs.toronto.edu/~kriz/cifar-100-binary.tar.gz
  sha256: 58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec
  size: 168513733
source: CIFAR-100 (Krizhevsky, 2009), with its official split.
terms: We know of no formal licence. Cite Krizhevsky, 2009.
