"""Which LAMDA file belongs to a molecule's name, and where it is on this machine."""

import os
from pathlib import Path

from hpcmcmc import downloads, resources
from hpcmcmc.errors import InputError, suggest
from hpcmcmc.molecules.lamda import read_lamda
from hpcmcmc.molecules.molecule import Molecule
from hpcmcmc.molecules.names import MoleculeName, parse_name

SHIPPED = resources.DATA / "lamda"

# Where LAMDA has several files for a molecule, this is the one for cold gas.
FILES = {
    "C": "catom.dat",
    "C+": "c+.dat",
    "C2H": "c2h_h2_e.dat",
    "o-c-C3H2": "o-c3h2.dat",
    "p-c-C3H2": "p-c3h2.dat",
    "o-CH2": "ch2_h2_ortho.dat",
    "p-CH2": "ch2_h2_para.dat",
    "CH3CN": "ch3cn.dat",
    "A-CH3OH": "a-ch3oh.dat",
    "E-CH3OH": "e-ch3oh.dat",
    "CN": "cn.dat",
    "CO": "co.dat",
    "13CO": "13co.dat",
    "C17O": "c17o.dat",
    "C18O": "c18o.dat",
    "CS": "cs.dat",
    "o-H2CO": "oh2co-h2.dat",
    "p-H2CO": "ph2co-h2.dat",
    "o-H2CS": "oh2cs.dat",
    "p-H2CS": "ph2cs.dat",
    "o-H2O": "oh2o@daniel.dat",
    "p-H2O": "ph2o@daniel.dat",
    "HDO": "hdo.dat",
    "o-H2S": "oh2s.dat",
    "p-H2S": "ph2s.dat",
    "o-H3O+": "o-h3o+.dat",
    "p-H3O+": "p-h3o+.dat",
    "HC3N": "hc3n.dat",
    "HCl": "hcl.dat",
    "HCN": "hcn.dat",
    "H13CN": "h13cn@xpol.dat",
    "HC15N": "hc15n@xpol.dat",
    "HCO+": "hco+@xpol.dat",
    "H13CO+": "h13co+@xpol.dat",
    "HC17O+": "hc17o+@xpol.dat",
    "HC18O+": "hc18o+@xpol.dat",
    "DCO+": "dco+@xpol.dat",
    "HCS+": "hcs+@xpol.dat",
    "HD": "hd.dat",
    "HF": "hf.dat",
    "HNC": "hnc.dat",
    "HNCO": "hnco.dat",
    "N+": "n+.dat",
    "N2H+": "n2h+@xpol.dat",
    "o-NH3": "o-nh3.dat",
    "p-NH3": "p-nh3.dat",
    "o-NH2D": "o-nh2d.dat",
    "p-NH2D": "p-nh2d.dat",
    "NO": "no.dat",
    "O": "oatom.dat",
    "O2": "o2.dat",
    "OCS": "ocs@xpol.dat",
    "OH": "oh.dat",
    "OH+": "oh+.dat",
    "o-SiC2": "o-sic2.dat",
    "SiO": "sio.dat",
    "29SiO": "29sio.dat",
    "SiS": "sis.dat",
    "SO": "SO-pH2.dat",
    "SO2": "so2@lowT.dat",
}


def family(name: MoleculeName) -> list[str]:
    """The molecules in `FILES` that differ from this one at most in form."""
    return [label for label in FILES if parse_name(label).family == name.family]


def file_name(name: MoleculeName) -> str:
    """LAMDA's name for a molecule's file."""
    if name.label in FILES:
        return FILES[name.label]
    if relatives := family(name):
        reason = "has no file of its own" if name.form else "has a file for each form"
        raise InputError(f"{name} {reason}. Choose {' or '.join(relatives)}.")
    raise InputError(
        f"No molecular file is known for {name}. {suggest(name.label, FILES)} For another "
        f'molecule, give the path of its LAMDA file (in a run: file, under [molecules."{name}"]).'
    )


def locate(file: str) -> Path | None:
    """Where a LAMDA file is, if it is shipped or has been downloaded."""
    places = (SHIPPED / file, downloads.lamda_folder() / file)
    return next((path for path in places if path.is_file()), None)


def available() -> list[str]:
    """The molecules that can be loaded by name alone."""
    return [label for label, file in FILES.items() if locate(file)]


def load_molecule(name: MoleculeName, file: Path | None = None) -> Molecule:
    """Read the given file, or else the shipped or downloaded one."""
    if path := file or locate(file_name(name)):
        return read_lamda(path)
    raise InputError(
        f"The file for {name} ({file_name(name)}) is not in {downloads.lamda_folder()}. "
        f"Download it, where there is internet, with: hpcmcmc data get {name}"
    )


def find_molecule(text: Path | str) -> Molecule:
    """Read a molecule given by name, or else by path, or else by a LAMDA file's name."""
    path = Path(text)
    if isinstance(text, str) and text == path.stem:
        try:
            return load_molecule(parse_name(text))
        except InputError:
            if not os.path.lexists(path):
                raise
    known = locate(path.name) if str(text) == path.name and not os.path.lexists(path) else None
    return read_lamda(known or path)
