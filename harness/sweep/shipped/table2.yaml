title: Against methods that keep exemplars
benches: [imagenet-r, cifar100]
rows:
  FOSTER: {method: foster}
  TagFex: {method: tagfex}
  RSIAT: {method: rsiat}
quoted: table2
