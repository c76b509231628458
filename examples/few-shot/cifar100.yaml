# Copy data/index_list/ from github.com/icoz69/CEC-CVPR2021 to beside this file.
name: cifar100-few-shot
title: CIFAR-100, 5-shot
sessions: index_list/cifar100  # row numbers, so a copy as image files will not do
split: B60I5
shots: 5
counts: {classes: 100, train: 50000, test: 10000}
mean_pixels: 1024
download:
  filename: cifar-100-binary.tar.gz
  url: https://www.cs.toronto.edu/~kriz/cifar-100-binary.tar.gz
  sha256: 58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec
  size: 168513733
source: CIFAR-100 (Krizhevsky, 2009), with the session lists of TOPIC and CEC.
terms: We know of no formal licence. Cite Krizhevsky, 2009.
