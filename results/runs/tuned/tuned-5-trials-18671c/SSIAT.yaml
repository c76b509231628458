# Written by `harness tune`, which writes it again each time. To change it, make a copy.
method: ssiat
recipes:
  grocery40:
    source: 'harness tune: trial 1 of 5 over first_lr, lr, margin, scale had the highest
      Ā on validation images over the whole stream, 80.00, on grocery40 with dinov2-small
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
      settings: 0b247300f8d7
      names or templates: 74234e98afe7
    fixed:
    - epochs
    - first_epochs
    - paired_drift
    settings:
      epochs: 3
      batch_size: 48
      lr: 0.01
      weight_decay: 0.0005
      bottleneck: 64
      dropout: 0.1
      first_epochs: 3
      first_lr: 0.01
      scale: 20.0
      margin: 0.3
      drift_sigma: 4.0
      paired_drift: false
      head_epochs: 5
      head_samples: 256
