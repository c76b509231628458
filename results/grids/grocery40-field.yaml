extends: field
title: The field on grocery40
benches: [../grocery40.yaml]
common: {profile: cpu, recipe: imagenet-a}
