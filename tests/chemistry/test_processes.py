"""What the reference clouds leave untested, on networks small enough to solve on paper."""

import numpy as np
import pytest
from scipy import constants
from scipy.integrate import quad

from hpcmcmc.chemistry.builtin.engine import BuiltinChemistry
from hpcmcmc.chemistry.protocol import Track
from hpcmcmc.config.schema import ChemistrySettings

SIGMA, MONOLAYER, YEAR = 8.1905e-22, 2.4908e-6, constants.Julian_year
K_OVER_AMU = 1e4 * constants.k / constants.atomic_mass  # cm2/s2/K


def speed(mass, temperature):
    return np.sqrt(8 * K_OVER_AMU * temperature / (np.pi * mass))


def static(folder, age, settings=None, **cloud):
    settings = ChemistrySettings(network=str(folder), cloud="static", **settings or {})
    engine = BuiltinChemistry(settings, folder)
    (result,) = engine.run([Track(cloud, "age", (age,))])
    assert result.failures == (None,)
    return dict(zip(engine.species, result.abundances[0], strict=True))


@pytest.mark.parametrize(("limit", "acts"), [(1210.0, True), (700.0, False)])
def test_cosmic_ray_desorption_balances_freeze_out(write_network, limit, acts):
    folder = write_network(
        {"N": (14, 0), "#N": (14, 800)},
        [("N FREEZE", "#N", 1, 0, 0), ("#N DESCR", "N", 1, 0, 800)],
    )
    cloud = {"density": 1e6, "zeta": 2, "cr_desorption_yield": 3e4, "freeze_out": 0.5}
    x = static(folder, 1e6, {"cr_desorption_limit": limit}, **cloud)
    leaving = 4 * np.pi * 2 * 1.64e-4 * 4 * SIGMA * 3e4
    expected = acts * leaving / (0.5 * SIGMA * speed(14, 10) * 1e6)
    assert x["N"] == pytest.approx(expected, rel=1e-3, abs=1e-14)


def test_water_branching_shares_out_the_oxygen_and_takes_hydrogen_from_h2(write_network):
    folder = write_network(
        {"O": (16, 0), "#O": (16, 1600), "#OH": (17, 4600), "#H2O": (18, 5600)},
        [("O FREEZE", "#O", 1, 0, 0)],
    )
    frozen = 3.34e-4 * -np.expm1(-SIGMA * speed(16, 10) * 1e4 * 3e5 * YEAR)
    assert static(folder, 3e5, density=1e4)["#O"] == pytest.approx(frozen, rel=1e-3)
    x = static(folder, 3e5, density=1e4, water_branching=0.7)
    expected = [0, 0.7 * frozen, 0.3 * frozen, (0.7 + 0.3 / 2) * frozen]
    assert [x["#O"], x["#H2O"], x["#OH"], 0.25 - x["H2"]] == pytest.approx(expected, rel=1e-3)


def test_encounter_desorption_balances_the_freeze_out_of_h2(write_network):
    folder = write_network({"#H2": (2, 430)}, [("H2 FREEZE", "#H2", 1, 0, 0)])
    sticking = 0.87 * (1 + 2.5 * 10 / 87) / (1 + 10 / 87) ** 2.5
    landing = sticking * SIGMA * speed(2, 10) * 1e5 * 0.25
    hops = np.sqrt(2 * 1.5e15 * K_OVER_AMU * 430 / (np.pi**2 * 2)) * np.exp(-430 / 20)
    leaves = np.exp(-23 / 10) / (np.exp(-23 / 10) + np.exp(-23 / 20))
    expected = np.sqrt(landing / (hops / MONOLAYER * leaves))
    assert static(folder, 1e6, density=1e5)["#H2"] == pytest.approx(expected, rel=1e-3, abs=0)
    assert static(folder, 1e6, {"h2_encounter_desorption": False}, density=1e5)["#H2"] > 0.24


@pytest.mark.parametrize(("temperature", "used"), [(5, 10), (10, 10), (20, 20)])
def test_colder_gas_keeps_its_10_k_coefficients(write_network, temperature, used):
    folder = write_network({"N": (14, 0), "N2": (28, 0)}, [("N N", "N2", 1e-13, -0.5, 20)])
    k = 1e-13 * (used / 300) ** -0.5 * np.exp(-20 / used)
    expected = 1 / (1 / 6.18e-5 + 2 * k * 1e4 * 1e6 * YEAR)
    x = static(folder, 1e6, density=1e4, temperature=temperature)
    assert x["N"] == pytest.approx(expected, rel=2e-3)


def test_a_collapse_takes_as_long_as_its_equation_says(write_network):
    folder = write_network({"N": (14, 0), "#N": (14, 800)}, [("N CRP", "#N", 1e-14, 0, 0)])
    engine = BuiltinChemistry(ChemistrySettings(network=str(folder)), folder)
    cloud = {"initial_density": 300, "collapse_rate": 1.5}
    (result,) = engine.run([Track(cloud, "density", (1e7,), history=True)])

    def seconds_per_log(log_n):
        n = np.exp(log_n)
        return n / (1.5 * (n**4 / 300) ** 0.33 * np.sqrt(8.4e-30 * 300 * ((n / 300) ** 0.33 - 1)))

    seconds = quad(seconds_per_log, np.log(300.3), np.log(1e7))[0]
    assert result.history[-1, :2] == pytest.approx([seconds / YEAR, 1e7], rel=1e-4)
    left = result.abundances[0, engine.species.index("N")]
    assert left == pytest.approx(6.18e-5 * np.exp(-1e-14 * seconds), rel=1e-3)
