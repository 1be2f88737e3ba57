import pytest

SPECIES = "NAME,MASS,BINDING ENERGY,ENTHALPY"
REACTIONS = (
    "Reactant 1,Reactant 2,Reactant 3,Product 1,Product 2,Product 3,Product 4,"
    "Alpha,Beta,Gamma,T_min,T_max"
)


@pytest.fixture
def write_network(tmp_path):
    """Takes {name: (mass, binding energy)}, and reactions as ("A B", "C D", alpha, beta, gamma)."""

    def cells(side, count):
        return [*side.split(), *["NAN"] * count][:count]

    def write(species, reactions):
        species = {"H": (1, 600), "H2": (2, 430)} | species
        rows = [f"{name},{mass},{binding},0" for name, (mass, binding) in species.items()]
        (tmp_path / "species.csv").write_text("\n".join([SPECIES, *rows]))
        rows = [
            ",".join(map(str, [*cells(left, 3), *cells(right, 4), *rate, 0, 1000]))
            for left, right, *rate in reactions
        ]
        (tmp_path / "reactions.csv").write_text("\n".join([REACTIONS, *rows]))
        return tmp_path

    return write
