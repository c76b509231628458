title: Joint
family: Bounds
