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
    settings:
      epochs: 3
      batch_size: 48
      lr: 0.0729
      weight_decay: 0.000123
      bottleneck: 64
      dropout: 0.1
