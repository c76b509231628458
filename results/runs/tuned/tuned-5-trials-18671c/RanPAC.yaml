# Written by `harness tune`, which writes it again each time. To change it, make a copy.
method: ranpac
recipes:
  grocery40:
    source: 'harness tune: trial 3 of 5 over lr, weight_decay had the highest Ā on
      validation images over the whole stream, 90.83, on grocery40 with dinov2-small
      at 84 px'
    tuned:
      trials: 5
      validation: 0.25
      rule: whole stream
      first_tasks: null
    tuned_under:
      code: c5c36d9ba7ca
      weights or pixels: be7eadc7b862
      tasks: 16848d9f611f
      settings: 062b647c156d
      names or templates: 74234e98afe7
    fixed:
    - epochs
    - projection_dim
    settings:
      epochs: 3
      batch_size: 48
      lr: 0.008
      weight_decay: 3.17e-05
      bottleneck: 64
      dropout: 0.1
      projection_dim: 2000
      scoring: linear
      ridge: null
