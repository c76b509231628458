name: core50
title: CORe50
counts: {classes: 50, train: 119894, test: 44972}
mean_pixels: 16384
frames: true
train: ["**/{domain:s[1245689]}/{class}/*", "**/{domain:s11}/{class}/*"]
test: ["**/{domain:s[37]}/{class}/*", "**/{domain:s10}/{class}/*"]
domains: [s11, s4, s2, s9, s1, s6, s5, s8]
domain_orders:
  - [s11, s4, s2, s9, s1, s6, s5, s8]  # the official run 0, S-Prompts, and DUCT's configs of 2025
  - [s2, s9, s1, s6, s5, s8, s11, s4]  # DUCT's configs of 2026
  - [s1, s2, s4, s5, s6, s8, s9, s11]  # RanPAC and L2P
download:
  filename: core50_128x128.zip
  url: http://bias.csr.unibo.it/maltoni/download/core50/core50_128x128.zip
  md5: 745f3373fed08d69343f1058ee559e13
source: CORe50 (Lomonaco and Maltoni, 2017), with its 50 objects as classes. Recordings 3, 7 and 10 are the test set.
home_page: https://vlomonaco.github.io/core50/
terms: CC BY 4.0, by its repository.
