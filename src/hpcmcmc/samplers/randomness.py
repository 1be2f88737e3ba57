"""The random numbers of one step."""

import numpy as np

_STREAM = 0x5A3  # keeps these numbers apart from any others that are drawn from the same seed


def step_random(seed: int, step: int) -> np.random.RandomState:
    """A generator that depends on the seed and the step's number alone.

    emcee's moves need a RandomState, whose streams NumPy also keeps the same between releases.
    """
    sequence = np.random.SeedSequence(seed, spawn_key=(_STREAM, step))
    return np.random.RandomState(np.random.PCG64(sequence))


def accept(log_new: np.ndarray, log_old: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """The Metropolis-Hastings test, in a form that never subtracts -inf from itself."""
    return log_new > log_old - random.standard_exponential(len(log_old))
