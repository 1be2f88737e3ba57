from importlib import metadata
from importlib.util import find_spec

import numpy as np
import pytest

from hpcmcmc.config.schema import RadiationSettings
from hpcmcmc.errors import InputError
from hpcmcmc.molecules.catalogue import find_molecule
from hpcmcmc.molecules.lamda import read_lamda
from hpcmcmc.radiation.builtin.engine import BuiltinRadiation
from hpcmcmc.radiation.protocol import CONDITIONS
from hpcmcmc.radiation.spectralradex.engine import SpectralRadex
from hpcmcmc.radiation.spectralradex.lamda import lamda_lines

real = pytest.mark.skipif(
    not find_spec("radexwrap"), reason="spectralradex is not installed: it needs NumPy 1"
)

# T_R is the frequency, T_ex the total density, and the temperature chooses a fault.
STAND_IN = """
import os, time
import numpy as np

def from_params(file, fault, background, column, densities, width, low, high, geometry):
    rows = open(file).read().split("!\\n")[6].splitlines()
    frequency = [f for row in rows if low < (f := float(row.split()[4])) < high]
    out = np.zeros((10, 500))
    out[[1, 5], : len(frequency)] = frequency
    out[3] = densities.sum()
    if fault == 21: time.sleep(1000)
    if fault == 22: os.abort()
    if fault == 23: os._exit(0)
    if fault == 24: print("Warning: Calculation did not converge")
    if fault == 25: out[6, 0] = np.nan
    if fault == 27: out[4, 0] = -1.5
    return int(fault != 26), len(rows), None, None, out
"""


def conditions(*rows):
    usual = {"temperature": 15, "column": 1e13, "line_width": 0.5, "background": 2.73}
    usual |= {"para_h2": 8e4, "ortho_h2": 2e4}
    return np.array([[(usual | row).get(name, 0) for name in CONDITIONS] for row in rows], float)


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    (tmp_path / "radexwrap.py").write_text(STAND_IN)
    (tmp_path / "spectralradex-0.1.dist-info").mkdir()
    (tmp_path / "spectralradex-0.1.dist-info/METADATA").write_text("Version: 0.1")
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


@pytest.fixture
def many_lines(tmp_path):
    """A ladder of 41 levels with a line between every pair, listed out of frequency order."""
    pairs = [(upper, lower) for upper in range(2, 42) for lower in range(1, upper)]
    rows = ["!", "X", "!", "30", "!", "41", "!", *(f"{n} {n} 1 {n}" for n in range(1, 42))]
    rows += ["!", str(len(pairs)), "!"]
    rows += [f"{n} {u} {d} 1e-6 {(u - d) * 29.9792458} {u}" for n, (u, d) in enumerate(pairs, 1)]
    rows += ["!", "1", "!", "1 H2", "!", str(len(pairs)), "!", "1", "!", "10", "!"]
    rows += [f"{n} {u} {d} 1e-11" for n, (u, d) in enumerate(pairs, 1)]
    (tmp_path / "x.dat").write_text("\n".join(rows))
    return read_lamda(tmp_path / "x.dat")


def test_without_spectralradex_one_message_links_to_its_guide(monkeypatch):
    monkeypatch.setattr(metadata.Distribution, "discover", lambda **_: iter(()))
    with pytest.raises(InputError, match=r"not installed.*https://spectralradex") as caught:
        SpectralRadex(RadiationSettings())
    assert len(caught.value.faults) == 1


def test_an_install_that_cannot_be_imported_is_explained(stand_in):
    (stand_in / "radexwrap.py").write_text("raise ImportError('compiled using NumPy 1.x')")
    with pytest.raises(InputError, match="compiled using NumPy 1"):
        SpectralRadex(RadiationSettings())


def test_each_bad_model_fails_alone(stand_in):
    rows = conditions(*({"temperature": fault} for fault in range(21, 29)))
    spectra = SpectralRadex(RadiationSettings(time_limit=2)).run(find_molecule("CS"), rows)
    reasons = ("ran out of time", "crashed", "stopped", "converge", "populations", "gave up")
    for words, failure in zip(reasons, spectra.failures[:6], strict=True):
        assert words in failure
    assert spectra.failures[6:] == (None, None)
    assert spectra.transient == {0}
    assert np.isnan(spectra.t_r[:6]).all()
    assert np.flatnonzero(np.isnan(spectra.t_r[6:])).tolist() == [0]  # the maser


def test_more_lines_than_radex_can_return_come_back_in_order(stand_in, many_lines):
    spectra = SpectralRadex(RadiationSettings()).run(many_lines, conditions({}))
    assert spectra.t_r[0] == pytest.approx(many_lines.frequency)


@pytest.mark.parametrize("name", ["SO", "CO", "CS"])
def test_the_files_own_partners_get_all_the_h2(stand_in, name):
    spectra = SpectralRadex(RadiationSettings()).run(find_molecule(name), conditions({}))
    assert (spectra.t_ex == 1e5).all()


def test_the_file_that_radex_gets_holds_the_molecule(tmp_path):
    original = find_molecule("o-H2CS")
    (tmp_path / "copy.dat").write_text("\n".join(lamda_lines(original)))
    copy = read_lamda(tmp_path / "copy.dat")
    for name in ("level_energy", "level_weight", "upper", "lower", "einstein_a", "frequency"):
        assert getattr(copy, name) == pytest.approx(getattr(original, name), rel=1e-14)
    for ours, theirs in zip(copy.collisions, original.collisions, strict=True):
        assert (ours.rates == theirs.rates).all()


@real
@pytest.mark.parametrize("geometry", ["sphere", "lvg", "slab"])
def test_real_radex_agrees_with_the_builtin_engine(geometry, many_lines):
    settings = RadiationSettings(geometry=geometry)
    rows = conditions({}, {"temperature": 25, "column": 5e13, "ortho_h2": 0}, {"column": 0})
    engine = SpectralRadex(settings)
    for molecule in (*map(find_molecule, ("CO", "SO", "p-NH3", "OCS", "HCO+")), many_lines):
        theirs, ours = engine.run(molecule, rows), BuiltinRadiation(settings).run(molecule, rows)
        assert theirs.failures == (None,) * len(rows)
        assert theirs.t_r == pytest.approx(ours.t_r, rel=0.01, abs=1e-4)


@real
def test_a_real_model_is_the_same_alone_as_after_another_molecule():
    used, rows = SpectralRadex(RadiationSettings()), conditions({})
    used.run(find_molecule("CO"), conditions({"temperature": 80, "column": 1e17}))
    fresh = SpectralRadex(RadiationSettings())
    assert (
        used.run(find_molecule("SO"), rows).t_r == fresh.run(find_molecule("SO"), rows).t_r
    ).all()
