"""Which settings each page shows, in groups."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from hpcmcmc.config.schema import Config
from hpcmcmc.errors import InputError
from hpcmcmc.model.space import SECOND
from hpcmcmc.molecules.names import parse_name
from hpcmcmc.parameters import ELEMENTS, PARAMETERS, RATIOS
from hpcmcmc.web.fields import AnyField, Field, ParameterField, text_of
from hpcmcmc.web.runs import Run
from hpcmcmc.web.settings import Settings, lookup, section
from hpcmcmc.web.sheets import KINDS, SUFFIXES

_MAIN = ("density", "temperature", "zeta", "uv", "radius", "line_width")
_BUILTIN = {"builtin": "Built in"}


@dataclass(frozen=True)
class Group:
    title: str
    fields: Sequence[AnyField]
    note: str = ""
    folded: bool = False  # unless it holds a setting or a fault


def parameter_groups(settings: Settings) -> list[Group]:
    def own(names: Iterable[str]) -> list[AnyField]:
        return [
            ParameterField(("parameters", p.name), p, p.name, text_of(p.default) or "unset")
            for p in map(PARAMETERS.__getitem__, names)
        ]

    rest = [name for name in PARAMETERS if name not in (*_MAIN, *ELEMENTS.values())]
    chemical = [name for name in rest if PARAMETERS[name].stage == "chemistry"]
    second = [
        ParameterField(("second_component", name), parameter, name + SECOND, "the same")
        for name, parameter in PARAMETERS.items()
        if name in (*_MAIN, "filling_factor", *section(settings, "second_component"))
    ]
    limits = [
        Field(("priors", quantity, part), f"{title}: {label}", unit)
        for quantity, title, unit in (("column_density", "Column", "H cm-2"), ("av", "Av", "mag"))
        for part, label in {
            "min": "at least",
            "max": "at most",
            "value": "measured",
            "error": "error",
        }.items()
    ]
    return [
        Group("The cloud", own(_MAIN)),
        Group("History and grains", own(chemical), folded=True),
        Group("Elemental abundances", own(ELEMENTS.values()), folded=True),
        Group("Beam and errors", own(n for n in rest if n not in chemical), folded=True),
        Group("Prior on the total column", limits, "The column is density times radius.", True),
        Group("Second gas component", second, "Give only where it differs from the first.", True),
    ]


def observation_groups(run: Run, settings: Settings, molecules: Iterable[str]) -> list[Group]:
    """The tables in use; the ratios that the file sets or `molecules` call for; the rest."""
    files = [p.name for p in sorted(run.folder.iterdir()) if p.suffix in SUFFIXES]
    choices = {"": "None"} | {name: name for name in files if name.isprintable()}
    tables = [_field(settings, f"observations.{k.name}", "Table", "", choices) for k in KINDS]
    given = section(settings, "molecules")
    keys = [(name, ratio) for name in given for ratio in section(given, name) if ratio in RATIOS]
    for text in dict.fromkeys(molecules):
        with suppress(InputError):
            name = parse_name(text)
            ratios = ["isotope_ratio"] * name.isotopologue
            ratios += ["ortho_para" if name.form in ("o", "p") else "a_e"] * bool(name.form)
            spelt = {ratio for key, ratio in keys if parse_name(key).family == name.family}
            keys += [(name.family, ratio) for ratio in ratios if ratio not in spelt]
    fields = [
        ParameterField(
            ("molecules", name, ratio),
            RATIOS[ratio],
            f"{name} {ratio}",
            "needed" if ratio == "isotope_ratio" else "statistical",
        )
        for name, ratio in keys
    ]
    matching = [
        _field(settings, "observations.redshift", "Redshift"),
        _field(settings, "observations.frequency_tolerance", "Frequency tolerance", "MHz"),
    ]
    return [
        Group("Tables", tables),
        Group("Isotopes and forms", fields),
        Group("Matching lines", matching, folded=True),
    ]


def option_groups(run: Run, settings: Settings) -> list[Group]:
    def ask(name: str, label: str, hint: str = "") -> Field:
        return _field(settings, name, label, hint)

    def choose(name: str, label: str, hint: str = "", /, **choices: str) -> Field:
        return _field(settings, name, label, hint, choices)

    folders = [path.parent for path in run.workspace.files() if path.name == "reactions.csv"]
    networks = {"starter": "Starter (shipped)", "uclchem": "UCLCHEM's"} | {
        os.path.join(".", os.path.relpath(folder, run.folder)): f"Folder {folder.name}"  # noqa: PTH118
        for folder in folders
    }
    model = [
        choose("chemistry.network", "Network", "Starter is for trying things out.", **networks),
        choose("chemistry.cloud", "Cloud", collapse="Collapsing", static="Static (needs an age)"),
        choose("radiation.geometry", "Geometry", sphere="Sphere", lvg="LVG", slab="Slab"),
        choose("chemistry.engine", "Chemistry", **_BUILTIN, uclchem="UCLCHEM"),
        choose("radiation.engine", "Radiative transfer", **_BUILTIN, spectralradex="SpectralRadex"),
    ]
    sampler = [
        choose("sampler.method", "Method", ensemble="Ensemble", metropolis="Metropolis chains"),
        choose("sampler.grid", "Grid", coarse="Coarse", fine="Fine", none="None (exact, slow)"),
        choose(
            "sampler.start",
            "Starting points",
            "Informed: the cached models nearest the data.",
            random="Random",
            informed="Informed",
        ),
        ask("sampler.walkers", "Walkers", "Several for each free parameter."),
        ask("sampler.steps", "Steps", "The most that it will take."),
        choose("sampler.stop_early", "Once converged", true="Stop", false="Take every step"),
        ask("sampler.burn_in", "Burn-in", "Steps in which the sampler adapts."),
        ask("sampler.seed", "Seed", "The same seed gives the same chain."),
    ]
    slurm = [
        ask("slurm.account", "Account"),
        ask("slurm.partition", "Partition"),
        ask("slurm.ranks", "Ranks", "The check says how many can be kept busy."),
        ask("slurm.time", "Time limit", "The job saves, and requeues itself."),
    ]
    return [Group("Model", model), Group("Sampler", sampler), Group("Slurm", slurm, folded=True)]


def _field(
    settings: Settings, name: str, label: str, hint: str = "", choices: Mapping[str, str] = {}
) -> Field:
    """A field with the schema's default. What the file itself names is always among the choices."""
    table, setting = key = tuple(name.split("."))
    model: Any = Config.model_fields[table].annotation
    known = model.model_fields[setting]
    default = None if known.is_required() else known.default
    current = text_of(lookup(settings, key, default))
    offered = dict(choices) | {current: choices.get(current, current)} if choices else {}
    return Field(key, label, hint, default, offered, isinstance(default, int | float))
