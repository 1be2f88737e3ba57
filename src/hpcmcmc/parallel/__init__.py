"""Pools, signals and Slurm."""
