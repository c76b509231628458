"""`harness tune`: gives each row of a grid the same number of trials on validation images."""
