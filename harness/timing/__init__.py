"""Measures this machine: `harness speed`, a grid's time estimates and the GPU check."""
