title: RSIAT's ablation
benches: [imagenet-r, imagenet-a]
common: {method: rsiat}
rows:
  Baseline: {set: {rs_weight: 0, align_weight: 0, orth_weight: 0}}
  + L_orth:
    set: {rs_weight: 0, align_weight: 0}
    note: >-
      It equals the baseline by construction. L_orth compares outputs of the frozen model, so it trains only the
      projector, which reaches the adapter only through L_align. The fidelity grid has L_orth on the new features.
  + L_align: {set: {rs_weight: 0, orth_weight: 0}}
  + IRS: {set: {rs_weight: 0}}
  + IRS, no skip: {set: {rs_weight: 0, skip_connection: false}}
  + IRS + L_RS: {set: {warmup_epochs: 0}}
  RSIAT: {}
against: Baseline
quoted: ablation
notes:
  - Every row is RSIAT's recipe with terms switched off. IRS is L_align with L_orth; the last row adds L_RS's warm-up.
