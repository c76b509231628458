"""Doing many runs: grids, launches on this machine and on SLURM, tuning and estimates."""
