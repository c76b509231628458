title: Main table
benches: [cifar100, imagenet-r, imagenet-a, omnibenchmark, cub, vtab]
rows:
  SimpleCIL: {method: simplecil}
  RanPAC: {method: ranpac}
  EASE: {method: ease}
  MOS: {method: mos}
  SSIAT: {method: ssiat}
  RSIAT: {method: rsiat}
against: SimpleCIL
quoted: table1
