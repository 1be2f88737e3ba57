import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from hpcmcmc.chemistry.builtin.engine import BuiltinChemistry
from hpcmcmc.chemistry.network.model import TWO_BODY
from hpcmcmc.chemistry.network.reader import read_network
from hpcmcmc.chemistry.protocol import Track
from hpcmcmc.config.schema import ChemistrySettings
from hpcmcmc.parameters import CHEMISTRY_PARAMETERS, PARAMETERS
from hpcmcmc.resources import DATA

FOLDER = DATA / "networks" / "starter"
GASES = ("CS", "SO", "HCS+", "OCS", "H2CS", "NH3", "N2H+", "HCO+", "HCN", "HNC")
ICES = ("H2O", "CO", "CO2", "H2CO", "CH3OH", "NH3", "CH4", "H2S")


@pytest.fixture(scope="module")
def network():
    return read_network(FOLDER)


@pytest.fixture(scope="module")
def collapse():
    engine = BuiltinChemistry(ChemistrySettings(network="starter"), FOLDER)

    def run(density, **changes):
        usual = {name: PARAMETERS[name].default for name in CHEMISTRY_PARAMETERS}
        cloud = {k: v for k, v in (usual | changes).items() if v is not None and k != "density"}
        (result,) = engine.run([Track(cloud, "density", (density,))])
        assert result.failures == (None,)
        return dict(zip(engine.species, result.abundances[0], strict=True))

    return run


def ices(x):
    return {name: x[f"#{name}"] + x[f"@{name}"] for name in ICES}


def test_every_species_is_both_made_and_destroyed(network):
    assert {name for r in network.reactions for name in r.reactants} == set(network.names)
    assert {name for r in network.reactions for name in r.products} == set(network.names)


def test_every_cation_recombines(network):
    recombining = {name for r in network.reactions if "E-" in r.reactants for name in r.reactants}
    assert {species.name for species in network.species if species.charge > 0} <= recombining


def test_every_neutral_but_h2_and_helium_freezes(network):
    neutrals = {s.name for s in network.species if not s.charge and s.name[0] not in "#@"}
    freezing = {r.reactants[0] for r in network.reactions if r.kind == "FREEZE"}
    assert neutrals - freezing == {"H2", "HE"}


def test_no_channel_is_counted_twice(network):
    channels = [(r.kind, *r.channel) for r in network.reactions]
    assert len(set(channels)) == len(channels)


@pytest.mark.parametrize("temperature", [10, 100])
def test_no_fit_is_used_where_it_runs_away(network, temperature):
    for r in network.reactions:
        if r.kind == TWO_BODY:
            k = r.alpha * (temperature / 300) ** r.beta * np.exp(-r.gamma / temperature)
            neutral = not any(name[-1] in "+-" for name in r.reactants)
            assert k < (2e-5 if "E-" in r.reactants else 2e-9 if neutral else 1e-7), str(r)


def test_a_dense_core_holds_the_papers_species(collapse):
    x = collapse(1e5, temperature=10)
    assert [name for name in GASES if not 1e-14 < x[name] < 1e-6] == []
    assert min(ices(x).values()) > 1e-8


def test_the_first_ice_is_mostly_water(collapse):
    ice = ices(collapse(1e4, temperature=10))
    assert max(ice, key=ice.get) == "H2O"


@pytest.mark.parametrize("name", ["h2_desorption_yield", "cr_desorption_yield"])
def test_epsilon_and_phi_release_co(collapse, name):
    strong = {name: 100 * PARAMETERS[name].default}
    assert collapse(1e6, **strong)["CO"] > 1.5 * collapse(1e6, **{name: 0})["CO"]


@pytest.mark.skipif(not find_spec("simba_chem"), reason="simba-chem is not installed")
def test_the_shipped_files_are_what_the_converter_writes(tmp_path):
    command = [sys.executable, "-m", "tools.starter", tmp_path]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True)
    for name in ("species.csv", "reactions.csv"):
        assert (tmp_path / name).read_text() == (FOLDER / name).read_text()
