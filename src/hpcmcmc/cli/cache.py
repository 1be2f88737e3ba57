"""The commands that manage caches."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hpcmcmc.cli.options import Json
from hpcmcmc.errors import HpcmcmcError

if TYPE_CHECKING:
    from hpcmcmc.storage.maintenance import Outcome

app = typer.Typer(help="Manage cached models.", no_args_is_help=True)

CacheFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A cache's folder.")]


@app.command()
def info(cache: CacheFolder, as_json: Json = False) -> None:
    """Count a cache's models, and show the ranges that they cover."""
    from hpcmcmc.storage import maintenance

    found = maintenance.info(cache)
    if as_json:
        print(json.dumps(asdict(found), indent=2))
        return
    print(f"{found.entries:,} entries in {found.segments} segments, {found.bytes / 1e6:,.1f} MB")
    for table in found.tables:
        print(
            f"\n{table.stage} table {table.id}: {table.entries:,} entries, {table.failed:,} failed"
        )
        for name, text in table.description.items():
            print(f"  {name}: {text}")
        for name, (low, high) in table.ranges.items():
            if low < high:
                print(f"  {name} from {low:.6g} to {high:.6g}")
        if fixed := [
            f"{name} {low:g}" for name, (low, high) in table.ranges.items() if low == high
        ]:
            print(f"  always {', '.join(fixed)}")
    for file, problem in found.damaged.items():
        print(f"Damaged: {file}: {problem}.")


@app.command()
def verify(cache: CacheFolder) -> None:
    """Check every stored byte, and that copies of a model agree. Exits 1 if any is damaged."""
    from hpcmcmc.storage import maintenance

    outcome = maintenance.verify(cache)
    print(f"{outcome.entries:,} entries are intact.")
    _report(
        outcome,
        "Runs use what is intact and compute the rest again. For a clean copy, run "
        "`hpcmcmc cache merge NEW DIR`.",
    )


@app.command()
def merge(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The cache to add to, or to make.")],
    inputs: Annotated[list[Path], typer.Argument(metavar="IN...", help="Caches to read.")],
) -> None:
    """Add other caches' models to OUT. The others are not changed, and jobs may keep running."""
    from hpcmcmc.storage import maintenance

    outcome = maintenance.merge(out, inputs)
    print(f"Added {outcome.added:,} entries. {out} now has {outcome.entries:,}.")
    _report(outcome, "Every intact entry was merged.")


def _report(outcome: "Outcome", after_damage: str) -> None:
    if outcome.disagreeing:
        print(f"{outcome.disagreeing:,} entries have copies that disagree. The first is used:")
    for case in outcome.examples:
        point = ", ".join(f"{name} {value:g}" for name, value in case.inputs.items())
        print(f"  {case.stage} at {point}: {case.difference}\n    {case.kept}\n    {case.other}")
    if outcome.damaged:
        files = "".join(f"  {file}: {problem}\n" for file, problem in outcome.damaged.items())
        raise HpcmcmcError(f"These files are damaged:\n{files}Nothing was deleted. {after_damage}")


@app.command()
def export(
    cache: CacheFolder,
    out: Annotated[Path, typer.Option(help="The file to write: .csv or .h5.")],
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=LOW:HIGH", help="A parameter's range, or value. Repeatable."),
    ] = None,
    species: Annotated[
        list[str] | None, typer.Option(help="Species, separated by commas. Default: all.")
    ] = None,
    history: Annotated[bool, typer.Option("--history", help="Export time histories.")] = False,
    table: Annotated[
        str | None, typer.Option(metavar="ID", help="A table that `cache info` lists.")
    ] = None,
) -> None:
    """Write cached models to CSV or HDF5."""
    from hpcmcmc.storage.export import Selection, export_models, parse_where

    names = [name for text in species or () for name in text.split(",") if name.strip()]
    stage = "history" if history else "chemistry"
    rows = export_models(cache, out, Selection(parse_where(where or ()), names, stage, table))
    print(f"Wrote {rows:,} rows to {out}.")
