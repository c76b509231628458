title: Domain-incremental learning
benches: [office-home, domainnet, core50]
# DUCT's protocol. ORDER_SEEDS=1,2,3 takes other published orders of the domains.
common: {backbone: vit_base_patch16_224.augreg_in21k_ft_in1k, normalise: imagenet}
rows:
  Finetune: {method: finetune}
  SimpleCIL: {method: simplecil, domain_labels: pairs}
  L2P: {method: l2p}
  DualPrompt: {method: dualprompt}
  CODA-Prompt: {method: coda_prompt}
  EASE: {method: ease}
  RanPAC: {method: ranpac, domain_labels: pairs}
  RanPAC, own form: {method: ranpac, domain_labels: shared}
  S-iPrompts: {method: s_iprompts}
  DUCT: {method: duct}
against: SimpleCIL
quoted: domains
