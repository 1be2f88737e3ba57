"""Saving results beside a run, each file whole or not at all."""

from collections.abc import Iterable
from pathlib import Path

from hpcmcmc.report.posterior import Posterior
from hpcmcmc.storage.files import replacing, writing


def save(path: Path, content: bytes | str | Iterable[bytes]) -> Path:
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    content = content.encode() if isinstance(content, str) else content
    with replacing(path) as draft, draft.open("wb") as stream:
        stream.writelines([content] if isinstance(content, bytes) else content)
    return path


def save_corner(posterior: Posterior, folder: Path) -> Path:
    from hpcmcmc.report.figures.canvas import encode
    from hpcmcmc.report.figures.posterior import corner_figure

    return save(folder / "corner.png", encode(corner_figure(posterior)))
