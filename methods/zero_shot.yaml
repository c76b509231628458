recipes:
  cifar100:
    source: "LAMDA-CL/C3Box at 1378ab2; nothing is trained"
  imagenet-r:
    source: "LAMDA-CL/C3Box at 1378ab2; nothing is trained"
  imagenet-a:
    source: "nothing is trained; C3Box has no templates for it, so these are ImageNet-R's"
  cub:
    source: "LAMDA-CL/C3Box at 1378ab2; nothing is trained"
  digits:
    source: "nothing is trained"
