recipes:
  cifar100:
    source: "sun-hailong/LAMDA-PILOT at 2647455; nothing is trained"
  imagenet-r:
    source: "sun-hailong/LAMDA-PILOT at 2647455; nothing is trained"
  imagenet-a:
    source: "sun-hailong/LAMDA-PILOT at 2647455; nothing is trained"
  omnibenchmark:
    source: "sun-hailong/LAMDA-PILOT at 2647455; nothing is trained"
  cub:
    source: "sun-hailong/LAMDA-PILOT at 2647455; nothing is trained"
  vtab:
    source: "sun-hailong/LAMDA-PILOT at 2647455; nothing is trained"
  domainnet:
    source: "RanPAC/RanPAC at 012927f, args/domainnet_publish.csv, row 2; nothing is trained"
  core50:
    source: "RanPAC/RanPAC at 012927f, args/core50_publish.csv, row 2; nothing is trained"
  office-home:
    source: "nothing is trained"
  digits:
    source: "nothing is trained"
