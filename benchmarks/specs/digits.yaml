name: digits
title: Digits
split: B0I2
path: "scikit-learn:digits"
source: Optical Recognition of Handwritten Digits (Alpaydin and Kaynak, 1998), as bundled with scikit-learn.
terms: CC BY 4.0.
names: {0: zero, 1: one, 2: two, 3: three, 4: four, 5: five, 6: six, 7: seven, 8: eight, 9: nine}
templates: ["a photo of the number {}."]
