"""Infer a molecular cloud's conditions from observed lines and abundances."""

__version__ = "0.1.0"
