"""Make the engines that a configuration names."""

import pkgutil
from pathlib import Path
from typing import Any

from hpcmcmc import resources
from hpcmcmc.chemistry.protocol import ChemistryEngine
from hpcmcmc.config.schema import ChemistrySettings, RadiationSettings
from hpcmcmc.errors import Fault, InputError, suggest
from hpcmcmc.radiation.protocol import RadiationEngine

_CHEMISTRY = {
    "builtin": "hpcmcmc.model.engines:_builtin_chemistry",
    "uclchem": "hpcmcmc.chemistry.uclchem.engine:UclchemChemistry",
}
_RADIATION = {
    "builtin": "hpcmcmc.radiation.builtin.engine:BuiltinRadiation",
    "spectralradex": "hpcmcmc.radiation.spectralradex.engine:SpectralRadex",
}


def make_chemistry(settings: ChemistrySettings) -> ChemistryEngine:
    return _make("chemistry", _CHEMISTRY, settings, ChemistryEngine)


def make_radiation(settings: RadiationSettings) -> RadiationEngine:
    return _make("radiation", _RADIATION, settings, RadiationEngine)


def network_folder(network: str) -> Path:
    """Where the files of a `chemistry.network` lie."""
    if network == "starter":
        return resources.DATA / "networks" / "starter"
    if network == "uclchem":
        from hpcmcmc import downloads
        from hpcmcmc.chemistry.uclchem import installed

        if folder := installed.network_folder() or downloads.uclchem_network():
            return folder
        message = "UCLCHEM's network is not here. Run `hpcmcmc data get uclchem`."
    elif Path(network).is_dir():
        return Path(network)
    else:
        message = f'There is no folder {network}. Give "starter", "uclchem" or a network\'s folder.'
    raise InputError(Fault(message, key="chemistry.network"))


def _builtin_chemistry(settings: ChemistrySettings) -> ChemistryEngine:
    from hpcmcmc.chemistry.builtin.engine import BuiltinChemistry

    return BuiltinChemistry(settings, network_folder(settings.network))


def _make(
    section: str,
    known: dict[str, str],
    settings: ChemistrySettings | RadiationSettings,
    protocol: type,
) -> Any:
    def refuse(message: str) -> InputError:
        return InputError(Fault(message, key=f"{section}.engine"))

    name = known.get(settings.engine, settings.engine)
    if ":" not in name:
        raise refuse(f"Unknown engine. {suggest(name, known)} Your own is package.module:name.")
    try:
        factory = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise refuse(f"Cannot load {name}: {error}. Install it, or set PYTHONPATH.") from error
    engine = factory(settings)
    members = [*protocol.__annotations__, *(m for m in vars(protocol) if not m.startswith("_"))]
    if missing := [member for member in members if not hasattr(engine, member)]:
        raise refuse(f"{name} lacks {', '.join(missing)}. Add what {protocol.__name__} lists.")
    return engine
