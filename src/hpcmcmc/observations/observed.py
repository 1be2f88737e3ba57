"""One row of the data, as reports describe it."""

from typing import Literal

from pydantic import BaseModel


class Observed(BaseModel, frozen=True):
    """One row of the data."""

    label: str
    kind: Literal["line", "ratio", "abundance"]
    value: float
    error: float
    unit: str
    limit: Literal["upper", "lower"] | None = None
    molecule: str = ""
    frequency: float | None = None  # GHz
    upper_energy: float | None = None  # K
    collision_temperatures: tuple[float, float] | None = None  # the ends of the rate table
