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
home_page: https://www.cs.toronto.edu/~kriz/cifar.html
terms: We know of no formal licence. Cite Krizhevsky, 2009.
# As in LAMDA-CL/C3Box at 1378ab2.
templates:
  - a photo of a {}.
  - a blurry photo of a {}.
  - a black and white photo of a {}.
  - a low contrast photo of a {}.
  - a high contrast photo of a {}.
  - a bad photo of a {}.
  - a good photo of a {}.
  - a photo of a small {}.
  - a photo of a big {}.
  - a photo of the {}.
  - a blurry photo of the {}.
  - a black and white photo of the {}.
  - a low contrast photo of the {}.
  - a high contrast photo of the {}.
  - a bad photo of the {}.
  - a good photo of the {}.
  - a photo of the small {}.
  - a photo of the big {}.
