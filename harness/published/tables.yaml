# Percent, with ViT-B/16 pre-trained on ImageNet-21K. `average` is Ā, `last` is A_B, `accuracy` is after each task.
table1:
  title: Main table
  source: RSIAT's main table (Zhao et al., CVPR 2026), completed from each method's own paper
  notes:
    - RSIAT's tables were seen only in a third-party summary (zhaoyang97/Paper-Notes-en), whose main table omits A_B.
    - A_B is from the authors' logs for RSIAT, and from the paper of each of SSIAT, EASE and MOS.
    - SimpleCIL's row is from the EASE and MOS papers, which have no CIFAR-100 B0I10 figure for it.
    - SSIAT's first three figures appear to be means over class orders.
    - RanPAC's row appears to be assembled from two sources, which differ by 5 points on ImageNet-A.
    - EASE's OmniBenchmark figure is from its first-task-only mode.
  rows:
    SimpleCIL:
      imagenet-r: {average: 61.26, last: 54.55}
      imagenet-a: {average: 59.77, last: 48.91}
      omnibenchmark: {average: 79.34, last: 73.15}
      cub: {average: 92.20, last: 86.73}
      vtab: {average: 85.99, last: 84.38}
    RanPAC:
      cifar100: {average: 94.35}
      imagenet-r: {average: 82.98}
      imagenet-a: {average: 69.32}
      omnibenchmark: {average: 85.95}
      cub: {average: 93.13}
      vtab: {average: 92.56}
    EASE:
      cifar100: {average: 92.35, last: 87.76}
      imagenet-r: {average: 81.74, last: 76.17}
      imagenet-a: {average: 65.34, last: 55.04}
      omnibenchmark: {average: 81.11, last: 74.85}
      cub: {average: 92.23, last: 86.81}
      vtab: {average: 93.61, last: 93.55}
    MOS:
      cifar100: {average: 94.75}
      imagenet-r: {average: 82.96, last: 77.93}
      imagenet-a: {average: 69.13, last: 59.12}
      omnibenchmark: {average: 85.91, last: 80.05}
      cub: {average: 93.49, last: 90.12}
      vtab: {average: 92.62, last: 92.79}
    SSIAT:
      cifar100: {average: 94.35, last: 91.35}
      imagenet-r: {average: 83.63, last: 79.38}
      imagenet-a: {average: 70.83, last: 62.43}
      omnibenchmark: {average: 84.31}
      cub: {average: 93.38}
      vtab: {average: 94.21}
    RSIAT:
      cifar100: {average: 95.15, last: 92.20}
      imagenet-r: {average: 86.92, last: 82.75}
      imagenet-a: {average: 74.89, last: 66.23}
      omnibenchmark: {average: 86.42, last: 81.27}
      cub: {average: 93.99, last: 90.59}
      vtab: {average: 94.65, last: 94.69}

table2:
  title: Against methods that keep 20 exemplars a class
  source: RSIAT's comparison with exemplar methods (Zhao et al., CVPR 2026)
  notes:
    - FOSTER's figures equal those in Table 2 of the EASE paper. No recipe for TagFex on a ViT is published.
  rows:
    FOSTER:
      imagenet-r: {average: 81.34, last: 74.48}
      cifar100: {average: 89.87, last: 84.91}
    TagFex:
      imagenet-r: {average: 83.23, last: 78.45}
      cifar100: {average: 92.17, last: 89.26}
    RSIAT:
      imagenet-r: {average: 86.92, last: 82.75}
      cifar100: {average: 95.15, last: 92.20}

ablation:
  title: RSIAT's ablation
  source: RSIAT's ablation (Zhao et al., CVPR 2026)
  notes:
    - Its configs are not released. The baseline equals SSIAT's published figures, so it probably used SSIAT's recipe.
    - That the last two rows differ by the warm-up is our inference.
  rows:
    Baseline:
      imagenet-r: {average: 83.63, last: 79.38}
      imagenet-a: {average: 70.83, last: 62.43}
    + L_orth:
      imagenet-r: {average: 84.15, last: 78.32}
      imagenet-a: {average: 72.83, last: 61.95}
    + L_align:
      imagenet-r: {average: 84.72, last: 80.17}
      imagenet-a: {average: 74.30, last: 65.04}
    + IRS:
      imagenet-r: {average: 84.86, last: 80.52}
      imagenet-a: {average: 74.37, last: 65.31}
    + IRS, no skip:
      imagenet-r: {average: 80.59, last: 74.02}
      imagenet-a: {average: 65.37, last: 51.48}
    + IRS + L_RS:
      imagenet-r: {average: 85.36, last: 81.45}
      imagenet-a: {average: 74.62, last: 65.50}
    RSIAT:
      imagenet-r: {average: 86.92, last: 82.75}
      imagenet-a: {average: 74.89, last: 66.23}

other-splits:
  title: CIFAR-100 in 20 tasks
  source: the main tables of the EASE (Zhou et al., CVPR 2024) and MOS (Sun et al., AAAI 2025) papers
  rows:
    SimpleCIL:
      cifar100: {average: 87.57, last: 81.26, split: B0I5}
    EASE:
      cifar100: {average: 91.51, last: 85.80, split: B0I5}
    MOS:
      cifar100: {average: 93.30, last: 89.25, split: B0I5}

logs:
  title: The authors' own logs
  source: logs/ in zjrzjrz/RSIAT at 9401303, sun-hailong/CVPR24-Ease at 6d67508 and sun-hailong/AAAI25-MOS at 8d5e07c
  notes:
    - MOS's ImageNet-A log is 2 points of Ā below its paper. SSIAT and RanPAC ship no logs.
  rows:
    EASE:
      imagenet-r: {average: 81.74, last: 76.17,
        accuracy: "93.32 87.51 84.85 82.95 80.1 79.09 78.43 78.01 76.94 76.17"}
      imagenet-a: {average: 65.34, last: 55.04,
        accuracy: "82.29 75.56 71.01 67.19 65.28 63.59 59.95 57.85 55.63 55.04"}
      omnibenchmark: {average: 81.07, last: 74.80,
        accuracy: "90.0 89.49 86.82 82.96 80.93 77.95 77.23 75.67 74.87 74.8"}
      cub: {average: 92.22, last: 86.81,
        accuracy: "100 98.38 98.26 97.58 97.33 93.9 92.29 93.14 93.25 91.75 91.48 90.18 89.56 89.4 88.57 88.74 88.1 88.11 87.57 86.81"}
      vtab: {average: 93.61, last: 93.55,
        accuracy: "96.2 92.5 92.96 92.82 93.55"}
    MOS:
      imagenet-r: {average: 82.75, last: 77.83,
        accuracy: "91.29 88.19 85.63 83.23 81.37 80.6 80.42 79.85 79.1 77.83"}
      imagenet-a: {average: 67.08, last: 56.22,
        accuracy: "80.57 77.78 73.74 70.77 67.42 65.13 62.44 59.86 56.85 56.22"}
      omnibenchmark: {average: 85.91, last: 80.05,
        accuracy: "92.83 92.66 90.66 87.97 85.97 84.13 82.88 81.54 80.38 80.05"}
      cub: {average: 93.49, last: 90.12,
        accuracy: "98.31 97.98 97.97 97.36 97.15 95.09 93.57 93.8 93.44 92.34 92.33 92.37 91.73 91.35 91.34 91.43 90.91 90.84 90.35 90.12"}
      vtab: {average: 92.62, last: 92.79,
        accuracy: "94.2 91.57 92.62 91.93 92.79"}
    RSIAT:
      cifar100: {average: 95.15, last: 92.20,
        accuracy: "99.1 97.7 97.03 96.3 95.18 94.53 94.17 92.89 92.41 92.2"}
      imagenet-r: {average: 86.92, last: 82.75,
        accuracy: "95.94 90.84 89.15 87.79 85.7 84.83 84.72 84.18 83.34 82.75"}
      imagenet-a: {average: 74.89, last: 66.23,
        accuracy: "86.86 83.06 79.83 78.22 75.03 73.23 70.83 68.67 66.95 66.23"}
      omnibenchmark: {average: 86.42, last: 81.27,
        accuracy: "93.67 92.91 90.6 88.39 86.31 84.49 83.12 81.93 81.46 81.27"}
      cub: {average: 93.99, last: 90.59,
        accuracy: "100 98.79 98.55 98.02 97.5 95.39 93.96 94.23 94.01 92.93 93.4 92.66 92.12 91.77 91.23 91.54 91.31 91.07 90.75 90.59"}
      vtab: {average: 94.65, last: 94.69,
        accuracy: "96.6 93.71 94.05 94.18 94.69"}
