import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from astropy import constants
from scipy.integrate import quad
from scipy.optimize import brentq

from hpcmcmc.config.schema import RadiationSettings
from hpcmcmc.errors import InputError
from hpcmcmc.molecules.catalogue import FILES, SHIPPED, find_molecule
from hpcmcmc.molecules.lamda import read_lamda
from hpcmcmc.radiation.builtin.engine import BuiltinRadiation
from hpcmcmc.radiation.builtin.escape import GEOMETRIES, escape
from hpcmcmc.radiation.protocol import CONDITIONS
from hpcmcmc.units import integrated_intensity, isotropic_flux

NAMES = [name for name, file in FILES.items() if (SHIPPED / file).is_file()]
H, K, C = (constant.cgs.value for constant in (constants.h, constants.k_B, constants.c))
TWO_LEVELS = """X
20
2
1 0.0 1
2 4.0 3
1
1 2 1 1e-5
1
{partner} X
1
2
10 20
1 2 1 1e-10 3e-10
"""


def conditions(**given):
    usual = {"temperature": 15, "column": 1e13, "line_width": 1, "background": 2.73, "para_h2": 1e5}
    columns = np.broadcast_arrays(*({**usual, **given}.get(name, 0.0) for name in CONDITIONS))
    return np.atleast_2d(np.stack(columns, axis=-1)).astype(float)


def random_conditions(count, seed=0):
    rng = np.random.default_rng(seed)
    return conditions(
        temperature=5 * 60 ** rng.random(count),
        column=10 ** rng.uniform(0, 21, count),
        line_width=10 ** rng.uniform(-1, 1, count),
        background=np.where(rng.random(count) < 0.8, 2.73, rng.uniform(3, 80, count)),
        para_h2=10 ** rng.uniform(1, 9, count),
        ortho_h2=10 ** rng.uniform(-3, 8, count),
    )


def run(molecule, rows, geometry="sphere"):
    molecule = find_molecule(molecule) if isinstance(molecule, str) else molecule
    return BuiltinRadiation(RadiationSettings(geometry=geometry)).run(molecule, rows)


def two_levels(tmp_path, partner=1):
    (tmp_path / "x.dat").write_text(TWO_LEVELS.format(partner=partner))
    return read_lamda(tmp_path / "x.dat")


def sphere_by_quadrature(tau):
    """The mean over the sphere's face of what leaves each chord, over what was emitted."""
    return 3 / tau * quad(lambda mu: -np.expm1(-tau * mu) * mu, 0, 1, epsabs=0)[0]


@pytest.mark.parametrize("geometry", GEOMETRIES)
@pytest.mark.parametrize("name", NAMES)
def test_lines_agree_with_spectralradex(name, geometry):
    recorded = Path(__file__).with_name("test_builtin_reference.jsonl").read_text().splitlines()
    models = [json.loads(line) for line in recorded]
    models = [m for m in models if (m["molecule"], m["geometry"]) == (name, geometry)]
    assert len(models) >= 3
    for model in models:
        ours, lines = run(name, np.array([model["conditions"]]), geometry), model["lines"]
        intensity = integrated_intensity(ours.t_r[0, lines], model["conditions"][2])
        flux = isotropic_flux(intensity, find_molecule(name).gap[lines] * K / H / 1e9)
        assert ours.t_r[0, lines] == pytest.approx(model["t_r"], rel=0.01, abs=0)
        assert intensity == pytest.approx(model["flux_k_km_s"], rel=0.01, abs=0)
        assert flux == pytest.approx(model["flux_erg"], rel=0.01, abs=0)
        # Near an inversion, tau and 1 / T_ex pass through zero.
        steady = np.abs(model["t_ex"]) < 10 * model["conditions"][0]
        for key in ("tau", "t_ex"):
            expected = np.array(model[key])[steady]
            assert getattr(ours, key)[0, lines][steady] == pytest.approx(expected, rel=0.01, abs=0)


@pytest.mark.parametrize("column", [1e10, 1e13, 1e15, 1e17])
def test_two_levels_match_a_root_found_independently(tmp_path, column):
    nu, down = 4 * C, 2e-10 * 1e4
    gap = H * nu / K
    photons = 1 / np.expm1(gap / 2.73)

    def tau_of(upper):
        width = 0.5e5 * np.sqrt(np.pi / np.log(16))
        return 1e-5 * C**3 / (8 * np.pi * nu**3) * column / width * (3 * (1 - upper) - upper)

    def imbalance(upper):
        radiative = 1e-5 * sphere_by_quadrature(tau_of(upper))
        rising = 3 * (down * np.exp(-gap / 15) + radiative * photons)
        return (1 - upper) * rising - upper * (down + radiative * (1 + photons))

    upper = brentq(imbalance, 0.01, 0.74, xtol=1e-14)
    t_ex, tau = gap / np.log(3 * (1 - upper) / upper), tau_of(upper)
    t_r = gap * (1 / np.expm1(gap / t_ex) - photons) * -np.expm1(-tau)
    ours = run(two_levels(tmp_path), conditions(column=column, line_width=0.5, para_h2=1e4))
    assert [ours.t_r[0, 0], ours.t_ex[0, 0], ours.tau[0, 0]] == pytest.approx(
        [t_r, t_ex, tau], rel=1e-4
    )


@pytest.mark.parametrize("geometry", GEOMETRIES)
@pytest.mark.parametrize("name", ["CO", "HCO+", "OCS", "p-NH3"])
def test_solutions_balance_every_level_even_where_radex_fails(name, geometry):
    """One plain, dense solve with our escape probabilities must give our lines back."""
    molecule, rows = find_molecule(name), random_conditions(25)
    ours = run(molecule, rows, geometry)
    energy, weight = molecule.level_energy, molecule.level_weight
    up, low = molecule.upper, molecule.lower
    gap = energy[up] - energy[low]
    for row, tau, t_ex in zip(rows, ours.tau, ours.t_ex, strict=True):
        given = dict(zip(CONDITIONS, row, strict=True))
        rates = np.zeros((len(energy), len(energy)))
        for table in molecule.collisions:
            u, v, temperature = table.upper, table.lower, given["temperature"]
            down = np.array([np.interp(temperature, table.temperatures, k) for k in table.rates])
            down *= sum(given[partner] for partner in table.densities)
            rates[u, v] += down
            rates[v, u] += down * weight[u] / weight[v] * np.exp((energy[v] - energy[u]) / row[0])
        a = molecule.einstein_a * [escape(GEOMETRIES.index(geometry), t)[0] for t in tau]
        rates[up, low] += a * (1 + 1 / np.expm1(gap / given["background"]))
        rates[low, up] += a * weight[up] / weight[low] / np.expm1(gap / given["background"])
        matrix = rates.T - np.diag(rates.sum(axis=1))
        x = np.r_[1, np.linalg.solve(matrix[1:, 1:], -matrix[1:, 0])]
        held = (x[up] > 1e-8) & (x[low] > 1e-8)
        expected = x[up][held] * weight[low][held] / (x[low][held] * weight[up][held])
        assert np.exp(-gap / t_ex)[held] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("geometry", GEOMETRIES)
@pytest.mark.parametrize("name", NAMES)
def test_every_model_converges_over_the_whole_range(name, geometry):
    spectra = run(name, random_conditions(1000), geometry)
    assert set(spectra.failures) == {None}
    assert np.isfinite(spectra.tau).all()
    assert np.array_equal(np.isfinite(spectra.t_r), spectra.tau >= -1)


def test_other_lamda_files_converge(shared):
    for path in sorted((shared / "data/lamda").glob("*.dat")):
        for geometry in GEOMETRIES:
            assert set(run(read_lamda(path), random_conditions(200), geometry).failures) == {None}


def test_dense_gas_is_thermal_up_to_its_faintest_lines():
    spectra = run("CO", conditions(temperature=20, para_h2=1e16, column=1e17))
    assert spectra.t_ex[0, :19] == pytest.approx(20, rel=1e-6)
    assert 0 < spectra.t_r[0, 18] < 1e-18


def test_a_faint_line_has_settled_when_the_optical_depths_have():
    rows = conditions(temperature=26, column=2.6e11, line_width=0.25, para_h2=2100)
    line = find_molecule("o-NH3").labels.index("02_00_01 - 01_00_00")
    spectralradex = 2.5409e-06
    assert run("o-NH3", rows, "slab").t_r[0, line] == pytest.approx(spectralradex, rel=1e-3)


def test_levels_beyond_reach_have_no_lines():
    spectra = run("OCS", conditions(temperature=10))
    assert (spectra.t_r[0, -1], spectra.tau[0, -1], spectra.t_ex[0, -1]) == (0, 0, 2.73)


def test_gas_at_the_background_temperature_is_invisible():
    spectra = run("CS", conditions(temperature=12, background=12, column=1e15))
    assert np.abs(spectra.t_r).max() < 1e-9 < spectra.tau.max()


def test_zero_column_gives_zero_lines():
    spectra = run("SO", conditions(column=0))
    assert spectra.failures == (None,)
    assert not spectra.t_r.any() and not spectra.tau.any()


def test_a_strong_maser_is_not_a_number_but_its_neighbours_are():
    spectra = run("HCO+", conditions(temperature=300, para_h2=1e6, column=4e14))
    assert spectra.tau[0, 0] < -1 and np.isnan(spectra.t_r[0, 0])
    assert np.isfinite(spectra.t_r[0, 1:]).all()


def test_a_result_does_not_depend_on_its_batch():
    rows = random_conditions(60)
    rows[7, 0] = np.nan
    together = run("o-H2CS", rows[::-1])
    for index, row in enumerate(rows[::-1]):
        alone = run("o-H2CS", row[None])
        for key in ("t_r", "t_ex", "tau"):
            assert getattr(alone, key).tobytes() == getattr(together, key)[index].tobytes()


@pytest.mark.parametrize("partner", [1, 2, 3])
def test_a_file_with_one_kind_of_h2_gets_all_of_it(tmp_path, partner):
    rows = conditions(para_h2=[4e4, 1e4, 0, 2e4], ortho_h2=[0, 3e4, 4e4, 0])
    t_r = run(two_levels(tmp_path, partner), rows).t_r[:, 0]
    assert t_r[0] == t_r[1] == t_r[2] > t_r[3]


@pytest.mark.parametrize(("partner", "column"), list(enumerate(CONDITIONS[6:], 4)))
def test_other_partners_take_their_own_densities(tmp_path, partner, column):
    with_h2 = run(two_levels(tmp_path), conditions(para_h2=3e4))
    other = run(two_levels(tmp_path, partner), conditions(**{column: [3e4, 0]}))
    assert other.t_r[0] == with_h2.t_r[0]
    assert "collision partners" in other.failures[1]


@pytest.mark.parametrize(("temperature", "rate"), [(5, 1e-10), (12.5, 1.5e-10), (90, 3e-10)])
def test_rates_are_linear_in_temperature_and_hold_at_the_ends(tmp_path, temperature, rate):
    gap, down = 4 * C * H / K, rate * 1e5
    ratio = down * np.exp(-gap / temperature) / (down + 1e-5)
    spectra = run(two_levels(tmp_path), conditions(temperature=temperature, column=1, background=0))
    assert spectra.t_ex[0, 0] == pytest.approx(-gap / np.log(ratio), rel=1e-6)


@pytest.mark.parametrize(
    "bad",
    [{"temperature": 0}, {"line_width": 0}, {"column": -1}, {"column": np.nan}, {"helium": np.inf}],
)
def test_impossible_conditions_fail_that_model_alone(bad):
    spectra = run("CS", np.vstack([conditions(**bad), conditions()]))
    assert "a condition is" in spectra.failures[0] and spectra.failures[1] is None
    assert np.isnan([spectra.t_r[0], spectra.t_ex[0], spectra.tau[0]]).all()


def test_the_sphere_matches_its_integral():
    for tau in (-3, -0.031, -0.029, 1e-6, 0.029, 0.031, 1, 39, 41, 1e3):
        assert escape(0, float(tau))[0] == pytest.approx(sphere_by_quadrature(tau), rel=1e-8)


@pytest.mark.parametrize("geometry", range(3))
def test_escape_probabilities_are_continuous_with_the_stated_slope(geometry):
    tau = np.concatenate([-np.geomspace(50, 1e-4, 20_000), np.geomspace(1e-4, 1e3, 20_000)])
    beta, slope = np.array([escape(geometry, t) for t in tau]).T
    secant = np.diff(beta) / np.diff(tau)
    margin = 0.01 * np.abs(secant) + 1e-6
    assert (secant >= np.minimum(slope[1:], slope[:-1]) - margin).all()
    assert (secant <= np.maximum(slope[1:], slope[:-1]) + margin).all()


def test_engines_pickle_and_differ_in_fingerprint():
    engines = [BuiltinRadiation(RadiationSettings(geometry=geometry)) for geometry in GEOMETRIES]
    engines[0].prepare()
    assert len({pickle.loads(pickle.dumps(engine)).fingerprint for engine in engines}) == 3


def test_options_are_refused():
    with pytest.raises(InputError, match=r"radiation\.options"):
        BuiltinRadiation(RadiationSettings(options={"fmax": 1}))


def test_making_the_engine_does_not_import_numba():
    code = (
        "import sys; from hpcmcmc.radiation.single import BuiltinRadiation, RadiationSettings;"
        "BuiltinRadiation(RadiationSettings()); print('numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
