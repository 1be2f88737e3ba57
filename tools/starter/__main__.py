"""Write the starter network: `pip install simba-chem==1.0.2`, then `python -m tools.starter`."""

import argparse
import csv
from collections.abc import Iterable, Iterator
from pathlib import Path

from hpcmcmc.chemistry.network.formula import composition
from hpcmcmc.resources import DATA
from tools.starter import gas, grains
from tools.starter.rows import Row

SPECIES_HEADER = "NAME,MASS,BINDING ENERGY,SOLID FRACTION,MONO FRACTION,VOLCANO FRACTION,ENTHALPY"
REACTIONS_HEADER = (
    "Reactant 1,Reactant 2,Reactant 3,Product 1,Product 2,Product 3,Product 4,"
    "Alpha,Beta,Gamma,T_min,T_max,reduced_mass,extrapolate"
)
MASSES = {"H": 1, "HE": 4, "C": 12, "N": 14, "O": 16, "MG": 24, "S": 32}


def mass(name: str) -> int:
    return sum(MASSES[symbol] * count for symbol, count in composition(name)[0].items())


def species_rows() -> Iterator[tuple]:
    for name in gas.SPECIES:
        yield name, mass(name), 0.0, 0.0, 0.0, 0.0, grains.ICES.get(name, {}).get("enthalpy", 0.0)
    for name, ice in grains.ICES.items():
        yield f"#{name}", mass(name), float(ice["binding_energy"]), 0.0, 0.0, 0.0, ice["enthalpy"]
    for name, ice in grains.ICES.items():
        yield f"@{name}", mass(name), grains.BULK_BINDING, 0.0, 0.0, 0.0, ice["enthalpy"]


def reaction_rows(rows: Iterable[Row], coldest: float) -> Iterator[tuple]:
    for row in rows:
        reactants = row.reactants + ("NAN",) * (3 - len(row.reactants))
        products = row.products + ("NAN",) * (4 - len(row.products))
        yield *reactants, *products, row.alpha, row.beta, row.gamma, coldest, 10000.0, 0.0, False


def write(path: Path, header: str, rows: Iterable[tuple]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header.split(","), *rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=DATA / "networks" / "starter")
    folder = parser.parse_args().folder
    write(folder / "species.csv", SPECIES_HEADER, species_rows())
    write(
        folder / "reactions.csv",
        REACTIONS_HEADER,
        [*reaction_rows(gas.reactions(), 10.0), *reaction_rows(grains.reactions(), 0.0)],
    )


if __name__ == "__main__":
    main()
