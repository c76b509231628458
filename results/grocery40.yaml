name: grocery40
split: B0I10
counts: {classes: 40, train: 1224, test: 1114}
source: 40 classes of the Grocery Store Dataset (Klasson, Zhang and Kjellström, WACV 2019).
terms: MIT licence.
