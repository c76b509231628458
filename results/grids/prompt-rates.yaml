title: Choosing the prompt methods' cpu profiles on validation images
benches: [../grocery40.yaml]
common: {profile: cpu, recipe: imagenet-a, precision: fp32, validation: 0.25, first_tasks: 2}
rows:
  SimpleCIL: {method: simplecil}
  L2P: {method: l2p, set: {batch_size: 8, init: wide, prompt_scale: [0.01, 0.05], lr: [0.002, 0.008]}}
  L2P, 10 epochs: {method: l2p, epochs: 10, set: {batch_size: 8, init: wide, prompt_scale: 0.01, lr: 0.001}}
  DualPrompt: {method: dualprompt, set: {batch_size: 8, init: [wide, small], lr: [0.002, 0.008]}}
  CODA-Prompt: {method: coda_prompt, set: {batch_size: 8, lr: [0.002, 0.008]}}
  HiDe-Prompt:
    method: hide_prompt
    set: {batch_size: 8, router_epochs: 5, router_lr: 0.001, head_lr_scale: 1, lr: [0.002, 0.008], router_replay_lr: [0.0005, 0.005]}
