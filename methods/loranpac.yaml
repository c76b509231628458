recipes:
  cifar100:
    source: "liangzu/loranpac at 32782f9, exps/tsvd/cifar_in21k.json"
    nearest: "the authors' config is for B0I5"
    settings: {truncation: 0.25, max_rank: 10000}
  imagenet-r:
    source: "liangzu/loranpac at 32782f9, exps/tsvd/inr_in21k.json"
    nearest: "the authors' config is for B0I5"
    settings: {truncation: 0.25, max_rank: 10000}
  imagenet-a:
    source: "liangzu/loranpac at 32782f9, exps/tsvd/ina_in21k.json"
    nearest: "the authors' config is for B0I5"
    settings: {truncation: 0.25, max_rank: 10000}
  omnibenchmark:
    source: "liangzu/loranpac at 32782f9, exps/tsvd/omnibenchmark_in21k.json"
    nearest: "the authors' config is for B0I5"
    settings: {truncation: 0.25, max_rank: 20000}
  cub:
    source: "liangzu/loranpac at 32782f9, exps/tsvd/cub_in21k.json"
    nearest: "the authors' config is for B0I5"
    settings: {truncation: 0.25, max_rank: 10000}
  vtab:
    source: "liangzu/loranpac at 32782f9, exps/tsvd/vtab_in21k.json"
    nearest: "the authors' config is for B10I5, with shuffled classes"
    settings: {truncation: 0.25, max_rank: 10000}
  domainnet:
    source: "liangzu/loranpac at 32782f9, exps/tsvd/domainnet.json"
    nearest: "the authors' config names ImageNet-1K weights"
    settings: {truncation: 0.75, max_rank: 15000, chunk_size: 10500}
  core50:
    source: "liangzu/loranpac at 32782f9, exps/tsvd/core50.json"
    nearest: "the authors' config names ImageNet-1K weights"
    settings: {truncation: 0.25, max_rank: 10000}
  office-home:
    source: "none is published; these are the authors' settings for CORe50"
    suggested: true
    settings: {truncation: 0.25, max_rank: 10000}
profiles:
  cpu:
    source: "the width and the truncation chosen for DINOv2-small with --validation on grocery40, in 6 trials"
    settings: {projection_dim: 2000, truncation: 0.25}
search:
  truncation: {low: 0.05, high: 0.9, scale: linear}
check: {projection_dim: 128}
