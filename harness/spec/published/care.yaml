title: CaRE
family: Adapters
year: 2026
evidence:
  reference: LMMMEng/CaRE at d90800a
  steps: to a relative 3e-4
  paper_read: part
  differences:
    - scoring takes a pass for each task, and one more
    - probes and routers read their own expert's output
    - the shared adapter's moving average is a reset
sources:
  - source: the CaRE paper (Lou, Fu and Yu, ICML 2026)
    weights: vit_base_patch16_224.augreg_in21k
    views: normalised pixels and other crops
    order: 1993
    figures:
      - {bench: cifar100, split: B0I10, average: 95.46, last: 92.46}
      - {bench: imagenet-r, split: B0I20, average: 85.75, last: 80.53, views: ours}
      - {bench: imagenet-a, split: B0I20, average: 73.40, last: 64.78}
      - {bench: vtab, split: B0I10, average: 96.93, last: 93.80, scenario: shuffled domains}
