title: RSIAT's code against its paper
benches: [imagenet-r, imagenet-a]
common: {method: rsiat}
rows:
  As released: {set: {paired_drift: false}}
  As the equations say: {set: {preset: paper, paired_drift: false}}
  Paired drift: {set: {paired_drift: true}}
  L_orth on new features: {set: {paired_drift: false, orth_features: new}}
against: As released
