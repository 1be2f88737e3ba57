"""`hpcmcmc lines`: one radiative transfer calculation."""

import json
from dataclasses import asdict
from enum import StrEnum
from typing import Annotated

import typer

from hpcmcmc.cli.options import Json

_COLUMNS = {
    "frequency": ("GHz", ".6f"),
    "upper_energy": ("E_u (K)", ".1f"),
    "t_ex": ("T_ex (K)", ".3f"),
    "tau": ("tau", ".3e"),
    "t_r": ("T_R (K)", ".3e"),
    "flux_k_km_s": ("K km/s", ".3e"),
    "flux_erg": ("erg/s/cm2", ".3e"),
}


class Geometry(StrEnum):
    sphere = "sphere"
    lvg = "lvg"
    slab = "slab"


def lines(
    molecule: Annotated[str, typer.Argument(help="A name, such as o-H2CS, or a LAMDA file.")],
    temperature: Annotated[float, typer.Option(help="Kinetic temperature, K.")],
    h2_density: Annotated[float, typer.Option(help="H2 molecules per cm3.")],
    column: Annotated[float, typer.Option(help="Column density of this molecule, cm-2.")],
    width: Annotated[float, typer.Option(help="FWHM, km/s.")] = 1.0,
    geometry: Annotated[Geometry, typer.Option(case_sensitive=False)] = Geometry.sphere,
    background: Annotated[float | None, typer.Option(help="K. Default: the CMB's.")] = None,
    ortho_para: Annotated[float | None, typer.Option(help="H2's ratio. Default: thermal.")] = None,
    electrons: Annotated[float, typer.Option(help="Electrons per cm3.")] = 0.0,
    hydrogen: Annotated[float, typer.Option(help="H atoms per cm3.")] = 0.0,
    helium: Annotated[float, typer.Option(help="He atoms per cm3.")] = 0.0,
    protons: Annotated[float, typer.Option(help="H+ ions per cm3.")] = 0.0,
    as_json: Json = False,
) -> None:
    """Compute a molecule's lines for one set of conditions, as RADEX does."""
    from hpcmcmc.config.schema import RadiationSettings
    from hpcmcmc.radiation.builtin.engine import BuiltinRadiation
    from hpcmcmc.radiation.single import calculate_lines
    from hpcmcmc.units import CMB_TEMPERATURE

    found = calculate_lines(
        molecule,
        temperature=temperature,
        h2_density=h2_density,
        column=column,
        width=width,
        background=CMB_TEMPERATURE if background is None else background,
        ortho_para=ortho_para,
        electrons=electrons,
        hydrogen=hydrogen,
        helium=helium,
        protons=protons,
        engine=BuiltinRadiation(RadiationSettings(geometry=geometry.value)),
    )
    rows = [asdict(line) for line in found]
    if as_json:
        print(json.dumps(rows, indent=2))
        return
    # Not a Rich table, which would cut digits off to fit a narrow terminal.
    print(*(f"{heading:>12}" for heading, _ in _COLUMNS.values()), " transition")
    for row in rows:
        cells = ("-" if row[k] is None else format(row[k], f) for k, (_, f) in _COLUMNS.items())
        print(*(f"{cell:>12}" for cell in cells), "", row["label"])
