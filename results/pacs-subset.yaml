name: pacs-subset
counts: {classes: 7, train: 1680, test: 827}
domains: [art_painting, cartoon, photo, sketch]
source: >-
  Every fourth image of PACS (Li, Yang, Song and Hospedales, ICCV 2017), resized to 96 px. A third of them are test
  images.
terms: None were found. Treat it as for non-commercial research, and do not redistribute it.
