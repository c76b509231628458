title: TEEN
family: Frozen features
year: 2023
evidence:
  reference: wangkiw/TEEN at 2ba5165
  steps: to a relative 1e-4
  paper_read: "no"
  differences:
    - a frozen ViT stands in for the ResNet that the first task trains
