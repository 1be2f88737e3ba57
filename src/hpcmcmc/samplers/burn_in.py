"""What the ensemble learns during its burn-in, at steps that depend on `burn_in` alone."""

import math
from functools import cache
from itertools import accumulate, pairwise

import numpy as np

from hpcmcmc.samplers import stranded
from hpcmcmc.samplers.mixture import COMPONENTS, Mixture, fit_mixture
from hpcmcmc.samplers.protocol import LogProbability
from hpcmcmc.units import Floats

WINDOWS = 10  # into which the burn-in is cut; these end in a rescue or a fit:
RESCUES = range(3, 9)  # with time to find the modes before, and to spread out after
FITS = range(3, 11)
HISTORY = 4096  # points kept, of which a fit takes the later half so far


class Tuning:
    """Named views of the one flat array that a checkpoint keeps."""

    def __init__(self, walkers: int, dimensions: int, flat: Floats | None = None) -> None:
        layout = _layout(walkers, dimensions)
        self.flat = np.zeros(layout[-1][0].stop) if flat is None else flat
        self._record, self._history, *self._mixture = (
            self.flat[part].reshape(shape) for part, shape in layout
        )

    @property
    def mixture(self) -> Mixture | None:
        """None before the first fit."""
        count = np.count_nonzero(self._mixture[0])  # the components in use have a weight
        return Mixture(*(own[:count] for own in self._mixture)) if count else None

    def begin(self, position: Floats, log_prob: Floats) -> None:
        self._record[:] = stranded.open_record(position, log_prob, log_prob)

    def learn(
        self,
        target: LogProbability,
        position: Floats,
        log_prob: Floats,
        step: int,
        burn_in: int,
        fit: bool,
        random: np.random.RandomState,
    ) -> None:
        """Take in one step. Stranded walkers are moved in `position` and `log_prob`."""
        stranded.note(self._record, position, log_prob)
        filled = math.ceil(step * min(len(self._history), burn_in) / burn_in)
        self._history[filled - 1] = position
        window = step * WINDOWS // burn_in
        if window == (step - 1) * WINDOWS // burn_in:
            return
        if window in RESCUES:
            movers, hosts = stranded.choose(self._record, RESCUES[-1] - window, random)
            stranded.move(target, position, log_prob, movers, hosts, random)
            self._history[:, movers] = self._history[:, hosts]  # their past would mislead the fit
        self._record[:] = stranded.open_record(position, log_prob, stranded.best(self._record))
        if window in FITS and fit:
            points = self._history[filled // 2 : filled].reshape(-1, position.shape[1])
            for own, fitted in zip(
                self._mixture, vars(fit_mixture(points, random)).values(), strict=True
            ):
                own[: len(fitted)], own[len(fitted) :] = fitted, 0


@cache
def _layout(walkers: int, dimensions: int) -> list[tuple[slice, tuple[int, ...]]]:
    shapes = [
        (walkers, 2 + 2 * dimensions),
        (max(HISTORY // walkers, 2), walkers, dimensions),
        (COMPONENTS,),
        (COMPONENTS, dimensions),
        *[(COMPONENTS, dimensions, dimensions)] * 2,
    ]
    ends = pairwise(accumulate(map(math.prod, shapes), initial=0))
    return [(slice(*part), shape) for part, shape in zip(ends, shapes, strict=True)]
