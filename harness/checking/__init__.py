"""Checks of a method and of a GPU: `harness check` and `make gpu-check`."""
