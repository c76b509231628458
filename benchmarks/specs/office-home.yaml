name: office-home
title: Office-Home
counts: {classes: 65, train: 15588, test: 0}  # it has no official split
train: "**/{domain}/{class}/*"
domains: [Art, Clipart, Product, Real World]
domain_orders:
  - [Art, Clipart, Product, Real World]  # DUCT's configs of 2025, and the first of DCE's five
  - [Clipart, Art, Real World, Product]
  - [Product, Clipart, Art, Real World]
  - [Real World, Product, Clipart, Art]
  - [Art, Real World, Product, Clipart]
  - [Product, Clipart, Real World, Art]  # DUCT's configs of 2026
download:
  filename: OfficeHomeDataset_10072016.zip
  url: https://drive.google.com/file/d/0B81rNlvomiwed0V1YUxQdC1uOTg/view
  mirrors: ["https://drive.google.com/file/d/1uY0pj7oFsjMxRwaD3Sxy0jgel0fsYXLC/view"]
  md5: b1c14819770c4448fd5b6d931031c91c
source: >-
  Office-Home (Venkateswara et al., 2017). The split is ours: a fifth of each class in each domain is held out.
home_page: https://www.hemanthdv.org/officeHomeDataset.html
terms: Reported to be for non-commercial research and teaching. Do not redistribute.
