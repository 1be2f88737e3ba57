"""Predictions, against astropy's unit conversions and against sums worked out here."""

import numpy as np
import pytest
from astropy import constants
from astropy import units as u
from pytest import approx

from hpcmcmc.observations.row_units import ratio_of

HEADER = "molecule,frequency,value,error,unit"
CS = 97.9809533 * u.GHz
KM_S = u.km / u.s


def area(fwhm):
    velocity = np.linspace(-10, 10, 20001) * fwhm
    return np.exp(-4 * np.log(2) * (velocity / fwhm) ** 2).sum() * fwhm * 1e-3


def in_each_unit(peak, fwhm, major, minor, frequency=CS):
    """One Gaussian line as (unit, whether it has a beam, value)."""
    beam = 2 * np.pi * major * minor * u.arcsec**2 / (8 * np.log(2))
    brightness = (peak * u.K).to(u.Jy / u.sr, u.brightness_temperature(frequency))
    density = (brightness * beam).to(u.Jy)
    band = area(fwhm) * KM_S / constants.c * frequency
    flux = u.erg / u.s / u.cm**2
    return [
        ("K", False, peak),
        ("mK", False, peak * 1e3),
        ("K km/s", False, peak * area(fwhm)),
        ("mK km s-1", False, 1e3 * peak * area(fwhm)),
        ("Jy/beam", True, density.value),
        ("mJy/beam", True, density.to_value(u.mJy)),
        ("Jy km/s", True, density.value * area(fwhm)),
        ("Jy/beam km/s", True, density.value * area(fwhm)),
        ("MJy/sr", False, brightness.to_value(u.MJy / u.sr)),
        ("erg/s/cm2", False, (4 * np.pi * u.sr * brightness * band).to_value(flux)),
        ("W/m2", False, (4 * np.pi * u.sr * brightness * band).to_value(u.W / u.m**2)),
        ("erg/s/cm2", True, (density * band).to_value(flux)),
        ("1e-20 W/m2", True, (density * band).to_value(1e-20 * u.W / u.m**2)),
        ("erg/s/cm2/sr", True, (brightness * band).to_value(flux / u.sr)),
    ]


@pytest.mark.parametrize("redshift", [0, 1.5])
def test_one_measurement_has_one_likelihood_in_every_unit(tables, redshift):
    seen = 1 / (1 + redshift)  # of the source's brightness temperature, and of its frequency
    for unit, beamed, value in in_each_unit(1.2 * seen, 0.5, 12, 7, CS * seen):
        row = f"CS,97.98095,{value:.17g},{value / 12:.17g},{unit},{'12x7' if beamed else ''}"
        dataset = tables.read(f"{HEADER},beam\n{row}", observations={"redshift": redshift})
        predicted = tables.predict(dataset, t_r=1.5, line_width=0.5)
        assert predicted[0] == approx(value * 1.5 / 1.2, rel=1e-8, abs=0), unit
        assert tables.score(dataset, predicted) == approx(-4.5), unit
        assert tables.score(dataset, predicted, 0.2) == approx(-4.5 / 10 - np.log(10) / 2), unit


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *((text, "K km/s") for text in ("k km/s", "Kkm/s", "K.km/s", "K km s^-1", "K*km/s")),
        *((text, "K km/s") for text in ("K km s⁻¹", "K kms-1", "MK KM/S", "K m/s", "km K / s")),
        *((text, "W/m2") for text in ("W m-2", "w/m^2", "W/m²", "erg / (s cm2)", "ergs/s/cm2")),
        *((text, "W/m2") for text in ("ergs-1cm-2", r"erg\,s$^{-1}$\,cm$^{-2}$", "mW/m**2")),
        *((text, "Jy/beam") for text in ("JY/BEAM", "mJy beam-1", "µJy/bm")),
        *((text, "K") for text in ("K (Tmb)", "Kelvin", "mk")),
    ],
)
def test_spellings_of_units(typed, meant):
    scales = {"MK KM/S": 1e-3, "K m/s": 1e-3, "mJy beam-1": 1e-3, "µJy/bm": 1e-6, "mk": 1e-3}
    expected = 1e-3 if "erg" in typed or "mW" in typed else scales.get(typed, 1)
    assert ratio_of(typed, meant) == approx(expected)


def test_redshift_warms_the_background_and_shifts_sky_frequencies(tables):
    rest = tables.read(f"{HEADER}\nCO,345.79599,1,0.1,K", observations={"redshift": 2})
    sky = tables.read("molecule,sky_frequency,value,error,unit,z\nCO,115.26533,1,0.1,K,2")
    assert sky.fingerprint == rest.fingerprint
    assert (sky.transitions[0].line, sky.transitions[0].background) == (2, approx(8.1765))
    given = tables.read(f"{HEADER},z\nCO,345.79599,1,0.1,K,2", radiation={"background": 20})
    assert given.transitions[0].background == 20


def test_a_measured_width_overrides_the_parameter(tables):
    rows = "CS,97.98095,1,0.1,K km/s,0.64±0.07\nOCS,72.97678,1,0.1,K km/s,"
    dataset = tables.read(f"{HEADER},line_width\n{rows}")
    assert [t.line_width for t in dataset.transitions] == [0.64, None]
    assert tables.predict(dataset, line_width=3) == approx([area(0.64), area(3)])


def test_dilution_matches_a_convolution_on_the_sky(tables):
    dataset = tables.read(f"{HEADER},bmaj,bmin\nCS,97.98095,1,0.1,K,30,12")
    x, y = np.meshgrid(*[np.linspace(-100, 100, 801)] * 2)
    beam, source = 16.0 ** -((x / 30) ** 2 + (y / 12) ** 2), 16.0 ** -((x**2 + y**2) / 15**2)
    expected = 2 * (beam * source).sum() / beam.sum()
    assert tables.predict(dataset, t_r=2, source_size=15) == approx([expected])
    assert tables.predict(dataset, t_r=2, filling_factor=0.3) == approx([0.6])


def test_a_small_source_gives_the_same_flux_in_any_beam(tables):
    rows = "CS,97.98095,1,0.1,Jy km/s,10\nCS,97.98095,1,0.1,Jy km/s,1'"
    near, far = tables.predict(tables.read(f"{HEADER},beam\n{rows}"), source_size=0.01)
    assert near == approx(far, rel=1e-5)


def test_blends_add_and_ratios_divide(tables):
    rows = [
        "OCS,72.97678 + 85.1391,1,0.1,K km/s",
        "CS + OCS,97.98095 + 97.30121,1,0.1,K km/s",
        "OCS,85.1391/72.97678,1,0.1,K",
        "OCS,85.1391/72.97678,1,0.1,W/m2",
        "CS/OCS,97.98095/72..86,1,0.1,K km/s",
    ]
    dataset = tables.read("\n".join([HEADER, *rows]))
    assert [(t.name.label, t.line) for t in dataset.transitions] == [
        *(("CS", 1), ("OCS", 5), ("OCS", 6), ("OCS", 7))
    ]
    expected = [5 * area(1), 12 * area(1), 1.5, 1.5 * (85.139121 / 72.9767794) ** 3, 7 / 5]
    assert tables.predict(dataset, t_r=[7, 2, 3, 5]) == approx(expected)
    assert [row.kind for row in dataset.rows] == ["line"] * 2 + ["ratio"] * 3
    tau = dataset.optical_depths(np.array([[[7.0, 2, 3, 5], [1, 4, 1, 1]]]))
    assert tau.tolist() == [[4, 7, 4, 4, 7]]


def test_each_side_of_a_ratio_has_its_own_beam_and_width(tables):
    row = "OCS,85.1391/72.97678,1,0.1,K km/s,30/40,0.5/0.25"
    dataset = tables.read(f"{HEADER},beam,line_width\n{row}")
    assert tables.predict(dataset, source_size=30) == approx([2 * (900 / 1800) / (900 / 2500)])


ABUNDANCES = """species,phase,value,error,unit
CO,gas,1e-5,1e-6,
CO,gas,1e-5,1e-6,H2
CO,ice,1e-5,1e-6,H
CO,gas,1,0.1,1e17 cm-2
CO,ice,30,5,% H2O
"""


def test_abundances(tables):
    dataset = tables.read(abundances=ABUNDANCES)
    assert dataset.abundances == (("#CO", "@CO"), ("#H2O", "@H2O"), ("CO",), ("H2",))
    predicted = tables.predict(dataset, abundances=[2e-5, 8e-5, 3e-5, 0.4])
    column = (3e-5 * 1e5 * u.cm**-3 * 0.05 * u.pc).to_value(1e17 * u.cm**-2)
    assert predicted == approx([3e-5, 7.5e-5, 2e-5, column, 25], rel=1e-9)


def test_two_components(tables):
    dataset = tables.read(f"{HEADER}\nCS,97.98095,1,0.1,K km/s", ABUNDANCES)
    predicted = tables.predict(
        dataset,
        components=2,
        t_r=[[2], [5]],
        abundances=[[1e-5, 2e-5, 4e-5, 0.5], [5e-5, 6e-5, 8e-5, 0.3]],
        density=[1e5, 1e6],
        radius=[0.1, 0.03],  # a quarter and three quarters of the column
        line_width=[1, 0.2],
        filling_factor=[1, 0.1],
    )
    column = (7e-5 * 4e4 * u.pc / u.cm**3).to_value(1e17 * u.cm**-2)
    expected = [2 * area(1) + 0.5 * area(0.2), 7e-5, 7e-5 / 0.35, 4e-5, column, 80]
    assert predicted == approx(expected, rel=1e-9)
    assert np.isnan(dataset.optical_depths(np.ones((1, 2, 1)))[0, 1:]).all()


@pytest.mark.parametrize(
    ("row", "second", "uses"),
    [
        ("CS,97.98095,1,0.1,K,,", {}, {"line_width", "filling_factor"}),
        ("CS,97.98095,1,0.1,K,0.5,20", {}, {"filling_factor", "source_size"}),
        ("OCS,85.1391/72.97678,1,0.1,K,0.5,20", {}, set()),
        ("OCS,85.1391/72.97678,1,0.1,K,0.5,20/25", {}, {"source_size"}),
        ("OCS,85.1391/72.97678,1,0.1,K,0.5,", {"density": 1e6}, {"filling_factor"}),
    ],
)
def test_which_parameters_matter(tables, row, second, uses):
    assert tables.read(f"{HEADER},line_width,beam\n{row}", second_component=second).uses == uses
