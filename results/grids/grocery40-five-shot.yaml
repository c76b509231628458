extends: few-shot
title: Five-shot learning on grocery40
benches: [{bench: ../grocery40.yaml, split: B20I5}]
common: {profile: cpu, recipe: imagenet-a, precision: fp32}
