title: Four domains of PACS
benches: [../pacs-subset.yaml]
common: {profile: cpu, precision: fp32, max_per_class: 12}
rows:
  SimpleCIL: {method: simplecil}
  RanPAC: {method: ranpac, recipe: imagenet-a}
  SimpleCIL by domain: {method: simplecil, domain_labels: pairs}
  EASE: {method: ease, recipe: imagenet-a}
  RSIAT: {method: rsiat, recipe: imagenet-a}
  S-iPrompts: {method: s-iprompts}
  DUCT: {method: duct}
