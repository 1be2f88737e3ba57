"""From abundances to lines, against single RADEX calculations set up by hand."""

import numpy as np
import pytest

import hpcmcmc
from hpcmcmc.config.schema import RadiationSettings
from hpcmcmc.molecules.catalogue import load_molecule
from hpcmcmc.molecules.names import parse_name
from hpcmcmc.radiation.builtin.engine import BuiltinRadiation
from hpcmcmc.radiation.protocol import CONDITIONS

CLOUD = {"density": 1e5, "temperature": 15, "radius": 0.05, "line_width": 0.5}
HYDROGEN_COLUMN = 1e5 * 0.05 * 3.0856776e18


@pytest.fixture
def model(tmp_path):
    def modelled(lines, parameters=(), **sections):
        rows = [f"{line},1,0.1,K" for line in lines]
        (tmp_path / "lines.csv").write_text(
            "\n".join(["molecule,frequency,value,error,unit", *rows])
        )
        settings = {
            "chemistry": {"network": "starter"},
            "parameters": CLOUD | dict(parameters),
            "observations": {"lines": "lines.csv"},
        }
        return hpcmcmc.forward_models(
            hpcmcmc.parse_config(settings | sections, tmp_path), processes=1
        )

    return modelled


def radex(name, frequency, column, models, ortho_para):
    molecule, engine = load_molecule(parse_name(name)), BuiltinRadiation(RadiationSettings())
    n = {species: 1e5 * x[0] for species, x in models.abundances.items()}
    para = n["H2"] / (1 + ortho_para)
    row = [15, column, 0.5, 2.7255, para, n["H2"] - para, n["E-"], n["H"], n["HE"], n["H+"]]
    assert len(row) == len(CONDITIONS)
    engine.prepare()
    return engine.run(molecule, np.array([row])).t_r[
        0, np.abs(molecule.frequency - frequency).argmin()
    ]


THERMAL = 9 * np.exp(-170.6 / 15)


@pytest.mark.parametrize(("ratio", "share"), [({}, 0.75), ({"H2CS": {"ortho_para": 1}}, 0.5)])
def test_ortho_and_para_share_their_species_column(model, ratio, share):
    models = model(["o-H2CS,101.4778", "p-H2CS,103.0405"], molecules=ratio)
    column = models.abundances["H2CS"][0] * HYDROGEN_COLUMN
    expected = [
        radex("o-H2CS", 101.4778, share * column, models, THERMAL),
        radex("p-H2CS", 103.0405, (1 - share) * column, models, THERMAL),
    ]
    assert np.ravel(list(models.lines.values())) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("given", "ratio"), [({}, THERMAL), ({"h2_ortho_para": 3}, 3)])
def test_an_isotopologue_and_the_forms_of_h2(model, given, ratio):
    file = load_molecule(parse_name("CO")).path
    rare = {"C18O": {"isotope_ratio": 560, "file": str(file)}}
    models = model(["C18O,345.7960"], given, molecules=rare)
    column = models.abundances["CO"][0] * HYDROGEN_COLUMN / 560
    (line,) = models.lines.values()
    assert line[0] == pytest.approx(radex("CO", 345.796, column, models, ratio), rel=1e-4)


def test_an_isotopologue_needs_its_ratio(model):
    file = load_molecule(parse_name("CO")).path
    with pytest.raises(hpcmcmc.InputError, match=r"molecules\.C18O\.isotope_ratio"):
        model(["C18O,345.7960"], molecules={"C18O": {"file": str(file)}})


def test_two_components_add(model):
    warm = {"temperature": 25, "density": 3e4}
    (cold_line,), (warm_line,), (both,) = (
        models.lines.values()
        for models in (
            model(["CS,97.98095"]),
            model(["CS,97.98095"], warm),
            model(["CS,97.98095"], second_component=warm),
        )
    )
    assert both == pytest.approx(cold_line + warm_line)
