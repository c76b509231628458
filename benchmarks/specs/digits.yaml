name: digits
title: Digits
split: B0I2
path: "scikit-learn:digits"
source: Optical Recognition of Handwritten Digits (Alpaydin and Kaynak, 1998), as bundled with scikit-learn.
terms: CC BY 4.0.
