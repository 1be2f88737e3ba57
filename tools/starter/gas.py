"""The gas phase: simba-chem's network, converted and pruned, with the rows of gas.csv."""

from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import distribution

from tools.starter.rows import Row, table

SOURCE = "simba_chem/data/chemnet_example_keyte2023.dat"
FIELD = 14  # characters in each of the three reactant and five product columns

# simba-chem's reaction types. The others are its own grain, X-ray, PAH and excited-H2 processes,
# fits that it does not extrapolate to cold gas, and ionisation by helium's decay (under 0.01 zeta).
TWO_BODY, CO_BY_COSMIC_RAYS = 20, 42
PHOTO, COSMIC = (30, 31, 32, 33), (40, 41)

KEYWORDS = {"CRP", "CRPHOT", "PHOTON"}
SPECIES = """
    H H2 HE C N O S MG CH CH2 CH3 CH4 C2 C2H C2H2 NH NH2 NH3 N2 NO CN HCN HNC OH H2O O2 CO HCO H2CO
    CH3O CH3OH CO2 HS H2S CS HCS H2CS SO SO2 OCS
    H+ H2+ H3+ HE+ MG+ C+ CH+ CH2+ CH3+ CH4+ CH5+ C2+ C2H+ C2H2+ C2H3+ N+ NH+ NH2+ NH3+ NH4+ N2H+
    NO+ CN+ HCN+ HCNH+ O+ OH+ H2O+ H3O+ O2+ CO+ HCO+ H3CO+ CH3OH2+ HCO2+
    S+ HS+ H2S+ H3S+ CS+ HCS+ H2CS+ H3CS+ SO+ HSO+ OCS+ HOCS+ E-
""".split()  # noqa: SIM905
# The neutrals whose reactions with ions UMIST 2012 scales by T^-0.5 for their dipole moments.
POLAR = set("CH NH NH2 NH3 OH H2O CN HCN HCO H2CO H2S CS HCS H2CS SO SO2".split())  # noqa: SIM905
WARMEST = 100.0  # K: fits that start above this are left out
HIGHEST_BARRIER = 2000.0  # K: exp(-20) at WARMEST


def _names(text: str) -> tuple[str, ...]:
    return tuple("N2H+" if name == "HN2+" else name.upper() for name in text.split())


def _converted() -> Iterator[Row]:
    """simba-chem's rows that act in cold gas, in our conventions."""
    text = distribution("simba-chem").locate_file(SOURCE).read_text()
    for line in text.partition("n_reactions")[2].splitlines():
        if line.startswith("!") or not (numbers := line[8 * FIELD :].split()):
            continue
        kind, (a, b, c, coldest) = int(numbers[1]), map(float, numbers[2:6])
        row = Row(_names(line[: 3 * FIELD]), _names(line[3 * FIELD : 8 * FIELD]), a, b, c)
        if kind in COSMIC or (kind == TWO_BODY and coldest <= WARMEST and c <= HIGHEST_BARRIER):
            yield row
        elif kind in PHOTO:
            # Here b scales a cross-section. a is already the channel's rate in Draine's field.
            yield replace(row, beta=0.0)
        elif kind == CO_BY_COSMIC_RAYS:
            # simba-chem's fit to self-shielding (Visser et al. 2018), at x(CO) = 1e-4.
            efficiency = 56.14 / (5.11e4 * 1e-4**0.792 + 1) + 4.3
            yield replace(row, alpha=1.3e-17, gamma=round(efficiency / 2, 2))


def _with_dipole(row: Row) -> Row:
    has_ion = any(name.endswith("+") for name in row.reactants)
    if has_ion and POLAR & set(row.reactants) and row.beta == row.gamma == 0:
        return replace(row, beta=-0.5)
    return row


def _added() -> Iterator[Row]:
    for row in table("gas.csv"):
        numbers = (float(row[column]) for column in ("alpha", "beta", "gamma"))
        yield Row(_names(row["reactants"]), _names(row["products"]), *numbers)


def reactions() -> list[Row]:
    known = {*SPECIES, *KEYWORDS}
    added = list(_added())
    replaced = {row.channel for row in added}
    rows = [
        _with_dipole(row)
        for row in _converted()
        if known.issuperset(row.reactants + row.products) and row.channel not in replaced
    ]
    # An ion that reacts with H2 at nearly every collision never lives to meet a trace species.
    fleeting = {
        row.reactants[row.reactants[0] == "H2"]
        for row in rows
        if "H2" in row.reactants and row.alpha > 1e-10 and row.gamma == 0
    }
    common = {"H2", "H", "E-", *KEYWORDS}
    return [
        row
        for row in rows + added
        if row.alpha and (fleeting.isdisjoint(row.reactants) or common.intersection(row.reactants))
    ]
