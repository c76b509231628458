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
  digits:
    source: "nothing is trained"
