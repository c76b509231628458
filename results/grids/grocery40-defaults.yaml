title: Methods on grocery40, with today's defaults
benches: [../grocery40.yaml]
common: {profile: cpu, recipe: imagenet-a, precision: fp32}
rows:
  SimpleCIL: {method: simplecil}
  RanPAC: {method: ranpac}
  L2P: {method: l2p}
  DualPrompt: {method: dualprompt}
  CODA-Prompt: {method: coda_prompt}
  APER: {method: aper}
  EASE: {method: ease}
  MOS: {method: mos}
  SSIAT: {method: ssiat}
  RSIAT: {method: rsiat}
  MACIL: {method: macil}
  TUNA: {method: tuna}
