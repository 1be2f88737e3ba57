"""Every physical parameter: its meaning, default, allowed range and grid spacing."""

from dataclasses import dataclass
from typing import Literal

Scale = Literal["log", "linear"]
Stage = Literal["chemistry", "lines", "scoring"]


@dataclass(frozen=True)
class Parameter:
    """A quantity that a configuration may fix or free."""

    name: str
    meaning: str
    unit: str
    default: float | None  # None: unset unless the user gives it
    lowest: float
    highest: float
    scale: Scale = "log"  # of its prior, unless the user says otherwise
    stage: Stage = "chemistry"  # the first stage that it changes; scoring needs no grid
    step: float | None = None  # between coarse grid nodes; None: they are logarithmic


# Symbol (as networks spell it), parameter, abundance per H nucleus.
_ELEMENTS = (
    ("HE", "helium", 0.1),
    ("C", "carbon", 1.77e-4),
    ("N", "nitrogen", 6.18e-5),
    ("O", "oxygen", 3.34e-4),
    ("S", "sulphur", 3.51e-6),
    ("MG", "magnesium", 2.256e-6),
    ("SI", "silicon", 1.78e-6),
    ("CL", "chlorine", 3.39e-8),
    ("P", "phosphorus", 7.78e-8),
    ("FE", "iron", 2.01e-7),
    ("F", "fluorine", 3.6e-8),
)
ELEMENTS = {symbol: name for symbol, name, _ in _ELEMENTS}

_ALL = (
    Parameter("density", "H nuclei per volume; where a collapse stops", "cm-3", 1e5, 1, 1e12),
    # Ices start to move and to evaporate within a kelvin or so, which a 1 K grid does not resolve.
    Parameter("temperature", "Gas and dust temperature", "K", 10, 3, 300, "linear", step=0.5),
    Parameter("zeta", "Cosmic-ray ionisation rate", "1.3e-17 s-1", 1, 0, 1e6),
    Parameter("uv", "Radiation field", "Habing", 1, 0, 1e6),
    Parameter("radius", "Cloud radius", "pc", 0.05, 1e-7, 1e3),
    Parameter("age", "Time spent at the final density", "yr", 0, 0, 1e10),
    Parameter("initial_density", "Density where the collapse starts", "cm-3", 100, 0.1, 1e10),
    Parameter(
        "collapse_rate", "Speed of collapse relative to free fall", "", 1, 1e-3, 100, "linear"
    ),
    Parameter("edge_av", "Extinction outside the cloud", "mag", 2, 0, 1e3, "linear", step=0.25),
    Parameter("freeze_out", "Sticking fraction", "", 1, 0, 1, "linear"),
    Parameter("h2_desorption_yield", "Desorptions per H2 formed", "", 0.01, 0, 100),
    Parameter("cr_desorption_yield", "Desorptions per cosmic-ray impact", "", 1e5, 0, 1e9),
    Parameter("uv_desorption_yield", "Desorptions per UV photon", "", 0.03, 0, 1e3),
    Parameter(
        "water_branching", "Share of O that freezes as H2O", "", None, 0, 1, "linear", step=0.1
    ),
    *(
        Parameter(name, f"Abundance of {name}", "per H", x, 0, 1 if symbol == "HE" else 0.01)
        for symbol, name, x in _ELEMENTS
    ),
    Parameter("line_width", "Line width (FWHM)", "km/s", 1, 1e-3, 1e4, stage="lines"),
    Parameter("h2_ortho_para", "H2's ortho/para ratio", "", None, 0, 1e3, stage="lines"),
    Parameter(
        "filling_factor", "Share of the beam that is filled", "", 1, 0, 1, "linear", "scoring"
    ),
    Parameter("source_size", "Source FWHM", "arcsec", None, 1e-6, 1e6, stage="scoring"),
    Parameter("model_error", "Fractional error of the model", "", 0, 0, 10, "linear", "scoring"),
)
PARAMETERS = {parameter.name: parameter for parameter in _ALL}
CHEMISTRY_PARAMETERS = tuple(p.name for p in _ALL if p.stage == "chemistry")

# These belong to one molecule each, and are set under [molecules.NAME].
RATIOS = {
    parameter.name: parameter
    for parameter in (
        Parameter(
            "isotope_ratio", "Main form per isotopologue", "", None, 1e-3, 1e8, stage="lines"
        ),
        Parameter("ortho_para", "Ortho/para ratio", "", None, 1e-4, 1e4, stage="lines"),
        Parameter("a_e", "A/E ratio", "", None, 1e-4, 1e4, stage="lines"),
    )
}
