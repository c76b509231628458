extends: ablation
title: RSIAT's ablation on grocery40
benches: [../grocery40.yaml]
order_seeds: [1993, 1996, 1997]
common: {profile: cpu, normalise: none, recipe: imagenet-a, set: {paired_drift: false}}
