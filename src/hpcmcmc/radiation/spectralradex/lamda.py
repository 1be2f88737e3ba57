"""A molecule written out again as LAMDA, in the strict layout that RADEX reads."""

from collections.abc import Iterator, Mapping

from hpcmcmc.molecules.molecule import KELVIN_PER_WAVENUMBER, Collisions, Molecule

_PARTNERS = 7


def _tables(molecule: Molecule) -> dict[int, Collisions]:
    """The tables in use, numbered from 2: RADEX would share out partner 1 as it saw fit."""
    return dict(enumerate((table for table in molecule.collisions if table.densities), 2))


def partner_densities(molecule: Molecule, conditions: Mapping[str, float]) -> list[float]:
    """The density of each partner, as `lamda_lines` numbers them."""
    densities = [0.0] * _PARTNERS
    for partner, table in _tables(molecule).items():
        densities[partner - 1] = sum(conditions[name] for name in table.densities)
    return densities


def lamda_lines(molecule: Molecule) -> Iterator[str]:
    """RADEX counts lines, so a blank one that our reader forgives would derail it."""
    yield from ("!", "molecule", "!", "1.0")  # RADEX does not use the mass
    yield from ("!", str(len(molecule.level_energy)), "!")
    energies = molecule.level_energy / KELVIN_PER_WAVENUMBER
    for number, level in enumerate(zip(energies, molecule.level_weight, strict=True), 1):
        yield _row(number, *level, number)
    yield from ("!", str(len(molecule.frequency)), "!")
    columns = molecule.upper + 1, molecule.lower + 1, molecule.einstein_a, molecule.frequency
    for number, line in enumerate(zip(*columns, molecule.upper_energy, strict=True), 1):
        yield _row(number, *line)
    tables = _tables(molecule)
    yield from ("!", str(len(tables)))
    for partner, table in tables.items():
        yield from ("!", f"{partner} partner", "!", str(len(table.rates)))
        yield from ("!", str(len(table.temperatures)), "!", _row(*table.temperatures), "!")
        rows = zip(table.upper + 1, table.lower + 1, table.rates.tolist(), strict=True)
        for number, (upper, lower, rates) in enumerate(rows, 1):
            yield _row(number, upper, lower, *rates)


def _row(*numbers: object) -> str:
    return " ".join(map(str, numbers))
