# `make few-shot LISTS=FOLDER` runs this grid, after it links FOLDER to index_list beside this file.
extends: few-shot
benches:
  - {bench: cifar100.yaml, recipe: cifar100}
  - {bench: cub.yaml, recipe: cub}
# Without a number of shots, a run takes the images that the lists name.
common: {shots: null}
