# Written by `harness tune`, which writes it again each time. To change it, make a copy.
method: rapf
recipes:
  cifar100-subset:
    source: 'harness tune: trial 1 of 8 over close_distance, kept_share, lr had the
      highest Ā on validation images over the whole stream, 94.06, on CIFAR-100 subset
      B0I5 with siglip-base-patch16-224 at 224 px'
    tuned:
      trials: 8
      validation: 0.4
      rule: whole stream
      first_tasks: null
    tuned_under:
      code: c5c36d9ba7ca
      weights or pixels: c76fcf8a073a
      tasks: 10baad1da682
      settings: b16c2761c6a9
      names or templates: 67dc544377ac
    settings:
      epochs: 15
      batch_size: 32
      lr: 0.001
      milestones:
      - 4
      - 10
      replay_classes: 10
      replay_samples: 10
      close_distance: 0.65
      margin: 0.1
      kept_share: 0.8
      shrinkage: true
      identity_start: true
