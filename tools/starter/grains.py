"""The grain side, from ices.csv and surface.csv."""

from collections.abc import Iterator

from hpcmcmc.chemistry.network.formula import composition
from tools.starter.rows import Row, table

ICES = {row["species"]: row for row in table("ices.csv")}
# Whatever is buried stays until the water around it goes.
BULK_BINDING = float(ICES["H2O"]["binding_energy"])
ION_FOCUSING = 1.0  # beta: grains are negative, and draw ions in (Rawlings et al. 1992)


def _freeze_out(name: str, ice: str) -> Row:
    """Spare hydrogen returns to the gas; the engine takes missing hydrogen from H2."""
    spare = max(0, composition(name)[0].get("H", 0) - composition(ice)[0].get("H", 0))
    products = (f"#{ice}", *["H2"] * (spare // 2), *["H"] * (spare % 2))
    return Row((name, "FREEZE"), products, beta=ION_FOCUSING if name.endswith("+") else 0.0)


def reactions() -> Iterator[Row]:
    yield Row(("H", "H", "H2FORM"), ("H2",))
    for name, row in ICES.items():
        surface, bulk = f"#{name}", f"@{name}"
        for source in (name, *row["also_from"].split()):
            yield _freeze_out(source, name)
        for route in ("DESOH2", "DESCR", "DEUVCR", "THERM"):
            yield Row((surface, route), (name,), gamma=float(row["binding_energy"]))
        yield Row((bulk, "THERM"), (name,), gamma=BULK_BINDING)
        yield Row((bulk, "BULKSWAP"), (surface,))
        yield Row((surface, "SURFSWAP"), (bulk,))
    for row in table("surface.csv"):
        reactants = tuple(f"#{name}" for name in row["reactants"].split())
        products = tuple(row["products"].split())
        # H2 has no ice: it leaves as it forms, so it can never be buried.
        staying = tuple(f"#{name}" if name in ICES else name for name in products)
        share, barrier = float(row["share"]), float(row["barrier"])
        yield Row((*reactants, "LH"), staying, share, gamma=barrier)
        yield Row((*reactants, "LHDES"), products, share, gamma=barrier)
