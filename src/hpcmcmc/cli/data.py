"""`hpcmcmc data`: molecular and network files."""

from typing import Annotated

import typer

app = typer.Typer(no_args_is_help=True, help="List or download molecular and network files.")


@app.command("list")
def list_data() -> None:
    """Show which files are shipped, which are downloaded, and which can be."""
    from hpcmcmc import resources
    from hpcmcmc.molecules.inventory import inventory

    for entry in inventory():
        print(f"{entry.name:<10} {entry.status:<15} {entry.files}")
    print(f"\nDownloads go to {resources.downloads()}. Set HPCMCMC_DATA to change that.")


@app.command()
def get(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME...", help="A molecule, a LAMDA file's name, or uclchem for its network."
        ),
    ],
) -> None:
    """Download files, for use later where there is no internet."""
    from hpcmcmc.molecules.inventory import download

    for name, path in download(names).items():
        print(f"{name}: {path}")
