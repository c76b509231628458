extends: field
title: The whole field on grocery40
benches: [../grocery40.yaml]
common: {profile: cpu, recipe: imagenet-a, precision: fp32}
