title: Choosing TEEN's cpu profile on validation images, with five shots
benches: [{bench: ../grocery40.yaml, split: B20I5}]
common: {profile: cpu, recipe: imagenet-a, precision: fp32, validation: 0.25, shots: 5}
rows:
  TEEN: {method: teen, set: {shift: [0, 0.1, 0.25, 0.5]}}
