title: The field
benches: [cifar100, imagenet-r, imagenet-a, omnibenchmark, cub, vtab]
rows:
  Finetune: {method: finetune, group: Lower bound}
  SimpleCIL: {method: simplecil, group: Frozen features}
  RanPAC: {method: ranpac, group: Frozen features}
  FeCAM: {method: fecam, group: Frozen features}
  TEEN: {method: teen, group: Frozen features}
  LoRanPAC: {method: loranpac, group: Frozen features}
  L2P: {method: l2p, group: Prompts}
  DualPrompt: {method: dualprompt, group: Prompts}
  CODA-Prompt: {method: coda_prompt, group: Prompts}
  HiDe-Prompt: {method: hide_prompt, group: Prompts}
  InfLoRA: {method: inflora, group: LoRA}
  MACIL: {method: macil, group: LoRA}
  SD-LoRA: {method: sd_lora, group: LoRA}
  APER: {method: aper, group: Adapters}
  EASE: {method: ease, group: Adapters}
  SSIAT: {method: ssiat, group: Adapters}
  MiN: {method: min, group: Adapters}
  MOS: {method: mos, group: Adapters}
  TUNA: {method: tuna, group: Adapters}
  CaRE: {method: care, group: Adapters}
  RSIAT: {method: rsiat, group: Adapters}
  SLCA: {method: slca, group: Whole backbone}
  Joint: {method: joint, group: Upper bound}
against: SimpleCIL
quoted: field
notes:
  - L2P and DualPrompt choose prompts for each test image alone. Their reference code votes across a test batch.
  - HiDe-Prompt gives each image its own prompt. Its reference code mixes the prompts of a test batch.
