# Copy data/index_list/ from github.com/icoz69/CEC-CVPR2021 to beside this file.
# We know of no checksum for the images, so get them from the link there, and run:
#   harness data add mini-imagenet.yaml FOLDER
name: mini-imagenet-few-shot
title: miniImageNet, 5-shot
sessions: index_list/mini_imagenet
split: B60I5
shots: 5
train: "**/train.csv"
test: "**/test.csv"
counts: {classes: 100, train: 50000, test: 10000}
source: miniImageNet as CEC has it, with the session lists of TOPIC and CEC. Its classes are ImageNet's.
terms: We could not confirm its terms. Do not redistribute.
