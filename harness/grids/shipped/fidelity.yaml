title: RSIAT's code against its paper
benches: [imagenet-r, imagenet-a]
common: {method: rsiat}
rows:
  As released: {}
  As the equations say: {set: {preset: paper}}
  Paired drift: {set: {paired_drift: true}}
  L_orth on new features: {set: {orth_features: new}}
against: As released
