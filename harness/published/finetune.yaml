title: Finetune
family: Bounds
