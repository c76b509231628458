title: LoRanPAC
family: Frozen features
year: 2025
evidence:
  reference: liangzu/loranpac at 32782f9
  steps: to a relative 1e-3
  paper_read: "no"
