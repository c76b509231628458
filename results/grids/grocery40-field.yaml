extends: field
title: The whole field
benches: [../grocery40.yaml]
common: {profile: cpu, recipe: imagenet-a}
