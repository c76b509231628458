# Accuracy (%) after each task, for each run of each method's own repository under the protocol of
# grids/parity.yaml, in fp32 on a CPU. Only the backbone, its width, the image size, the data and the epochs were changed.
# docs/methods/ names the commits. SimpleCIL's row is a direct nearest-mean computation.
SimpleCIL: [[75.17, 51.37, 51.47, 47.58]]
RanPAC: [[81.82, 59.05, 61.06, 58.71], [83.22, 59.96, 61.43, 60.59], [79.37, 60.33, 59.71, 60.32],
         [79.02, 60.88, 61.43, 57.09], [81.12, 59.78, 60.81, 54.40]]
EASE: [[77.62, 54.48, 56.63, 51.97], [78.32, 55.76, 54.79, 52.33], [80.77, 55.58, 55.90, 53.86]]
MOS: [[91.61, 71.12, 71.62, 66.61], [88.81, 70.75, 69.29, 64.45], [91.96, 69.47, 69.41, 62.75],
      [91.26, 65.81, 68.80, 63.82], [89.86, 70.20, 71.13, 65.35]]
SSIAT: [[81.82, 72.21, 76.29, 72.17], [80.42, 69.10, 73.46, 68.76], [88.81, 72.21, 75.92, 71.36]]
RSIAT: [[85.31, 72.94, 76.17, 71.81], [81.47, 69.65, 74.45, 71.27], [87.41, 70.93, 74.94, 72.08]]
