inherit: false
recipes:
  cifar100:
    source: "zjrzjrz/RSIAT at 9401303, exps/"
    settings:
      first_epochs: 10
      epochs: 30
      batch_size: 64
      lr: 0.0184613
      weight_decay: 0.000171408
      scale: 40
      margin: 0.1
      rs_weight: 0.2
      rs_negative_weight: 0.5
      rs_margin: 0.3
      warmup_epochs: 7
      align_weight: 1
      orth_weight: 0.4
      projector_code: 256
      projector_lr: 0.000561174
      projector_weight_decay: 0.00293393
  imagenet-r:
    source: "zjrzjrz/RSIAT at 9401303, exps/"
    settings:
      first_epochs: 30
      epochs: 30
      batch_size: 48
      lr: 0.00673497
      weight_decay: 1.0712e-06
      scale: 50
      margin: 0.2
      rs_weight: 0.5
      rs_negative_weight: 1.5
      rs_margin: 0.4
      warmup_epochs: 4
      align_weight: 3
      orth_weight: 1.5
      projector_code: 384
      projector_lr: 0.000167141
      projector_weight_decay: 0.0040982
  imagenet-a:
    source: "zjrzjrz/RSIAT at 9401303, exps/"
    settings:
      first_epochs: 20
      epochs: 15
      batch_size: 48
      lr: 0.00668854
      weight_decay: 5.92983e-07
      scale: 30
      margin: 0.3
      rs_weight: 1
      rs_negative_weight: 1
      rs_margin: 1.5
      warmup_epochs: 3
      align_weight: 3
      orth_weight: 6
      projector_code: 128
      projector_lr: 0.000312078
      projector_weight_decay: 2.42435e-05
  omnibenchmark:
    source: "zjrzjrz/RSIAT at 9401303, exps/"
    settings:
      first_epochs: 30
      epochs: 10
      batch_size: 96
      lr: 0.00396195
      weight_decay: 2.33108e-07
      scale: 50
      margin: 0.1
      rs_weight: 0.2
      rs_negative_weight: 2
      rs_margin: 2
      warmup_epochs: 10
      align_weight: 3
      orth_weight: 6
      projector_code: 768
      projector_lr: 3.98854e-05
      projector_weight_decay: 0.0359157
  cub:
    source: "zjrzjrz/RSIAT at 9401303, exps/"
    settings:
      first_epochs: 20
      epochs: 30
      batch_size: 128
      lr: 0.0377386
      weight_decay: 3.42558e-06
      scale: 20
      margin: 0.1
      rs_weight: 0.2
      rs_negative_weight: 1
      rs_margin: 0.5
      warmup_epochs: 9
      align_weight: 1.5
      orth_weight: 0.75
      projector_code: 768
      projector_lr: 0.0998861
      projector_weight_decay: 9.41858e-05
  vtab:
    source: "zjrzjrz/RSIAT at 9401303, exps/"
    settings:
      first_epochs: 30
      epochs: 20
      batch_size: 48
      lr: 0.0355043
      weight_decay: 2.04168e-05
      scale: 20
      margin: 0.3
      rs_weight: 2
      rs_negative_weight: 2
      rs_margin: 0.3
      warmup_epochs: 3
      align_weight: 0.2
      orth_weight: 1
      projector_code: 256
      projector_lr: 5.01757e-05
      projector_weight_decay: 0.0438725
  digits:
    source: "the scale chosen with --validation for DINOv2-small at 56 px, from 6 and 20"
    settings: {paired_drift: true, batch_size: 8, first_lr: 0.003, lr: 0.003, scale: 20}
presets:
  paper:
    rs_negative: shifted
    align_reduction: squared_norm
    align_weight_per_dimension: true
    orth_absolute: true
    projector_init: identity
    projector_reset: true
search:
  lr: {low: 1e-3, high: 0.1, scale: log}
  first_lr: {low: 1e-3, high: 0.1, scale: log}
  align_weight: {low: 0.3, high: 10, scale: log}
  orth_weight: {low: 0.1, high: 5, scale: log}
