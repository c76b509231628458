# Written by `harness tune`, which writes it again each time. To change it, make a copy.
method: aper
recipes:
  grocery40:
    source: 'harness tune: trial 2 of 5 over batch_size, lr, weight_decay had the
      highest Ā on validation images over the whole stream, 82.50, on grocery40 with
      dinov2-small at 84 px'
    tuned:
      trials: 5
      validation: 0.25
      rule: whole stream
      first_tasks: null
    tuned_under:
      code: c5c36d9ba7ca
      weights or pixels: be7eadc7b862
      tasks: 16848d9f611f
      settings: 2e9998452c76
      names or templates: 74234e98afe7
    fixed:
    - epochs
    settings:
      epochs: 3
      batch_size: 48
      lr: 0.0729
      weight_decay: 0.000123
      bottleneck: 64
      dropout: 0.1
