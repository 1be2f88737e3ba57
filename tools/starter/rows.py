"""A row of reactions.csv, and the tables that lie beside this file."""

import csv
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Row:
    """A reaction. Its type (FREEZE, CRP, ...) is its last reactant, as in UCLCHEM's format."""

    reactants: tuple[str, ...]
    products: tuple[str, ...]
    alpha: float = 1.0
    beta: float = 0.0
    gamma: float = 0.0

    @property
    def channel(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return tuple(sorted(self.reactants)), tuple(sorted(self.products))


def table(name: str) -> list[dict[str, str]]:
    with (Path(__file__).parent / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
