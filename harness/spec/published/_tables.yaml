# What `harness published NAME` and a grid's `quoted: NAME` show. Each table selects from the methods' files.
table1:
  title: Main table
  benches: &six [cifar100, imagenet-r, imagenet-a, omnibenchmark, cub, vtab]
  methods: [simplecil, ranpac, ease, mos, ssiat, rsiat]
  notes:
    - RSIAT's tables were seen only in a third-party summary (zhaoyang97/Paper-Notes-en), whose main table omits A_B.

table2:
  title: Against methods that keep 20 exemplars per class
  methods: [foster, tagfex, rsiat]
  benches: [imagenet-r, cifar100]
  notes:
    - RSIAT's comparison has the same figures for FOSTER. No recipe for TagFex on a ViT is published.

field:
  title: The field
  benches: *six
  exemplar_free: true
  any_split: true
  notes:
    - Papers differ in weights, views and class orders, so these figures do not rank the methods.

ablation:
  title: RSIAT's ablation
  methods: [rsiat]
  benches: [imagenet-r, imagenet-a]
  kinds: [ablation]
  notes:
    - Its configs are not released. The baseline equals SSIAT's published figures, so it probably used SSIAT's recipe.
    - That the last two rows differ by the warm-up is our inference.

cifar100-centre:
  title: CIFAR-100 without the crop
  methods: [simplecil, ranpac, fecam]
  benches: [cifar100]
  kinds: [ablation]
  notes:
    - The view `centre` resizes these images to 224 px and cuts nothing.

other-splits:
  title: CIFAR-100 in 20 tasks
  benches: [cifar100]
  split: B0I5

logs:
  title: The authors' own logs
  benches: *six
  kinds: [log]
  any_split: true

language:
  title: With OpenAI's CLIP
  benches: [cifar100, imagenet-r, imagenet-a, cub]
  any_split: true
  clip: openai/clip-vit-base-patch16
  notes: &second_hand
    - These figures were seen only as quoted elsewhere. Do not rank them against those on other weights of CLIP.

language-laion:
  title: With LAION's CLIP
  benches: [cifar100, imagenet-r, cub]
  any_split: true
  clip: vit_base_patch16_clip_224.laion400m_e32
  notes: *second_hand

domains:
  title: Domain-incremental learning
  benches: &domains [office-home, domainnet, core50]
  methods: [finetune, simplecil, l2p, dualprompt, coda_prompt, ease, ranpac, s_iprompts, duct]
  split: DUCT's protocol
  notes:
    - The baselines' recipes are not released, and DUCT's split of Office-Home cannot be rebuilt.
    - RanPAC's own A_B is 12 and 15 points higher, under another protocol; see `harness published domains-ranpac`.

domains-ranpac:
  title: Domain-incremental learning in RanPAC's paper
  benches: [domainnet, core50]
  split: RanPAC's protocol
  notes:
    - It scores all domains after every task, which gives our A_B but another Ā.

domains-s-prompts:
  title: Domain-incremental learning in the S-Prompts paper
  benches: [domainnet, core50]
  split: S-Prompts' protocol

domains-logs:
  title: DUCT's own logs
  benches: *domains
  split: DUCT's protocol, one order
