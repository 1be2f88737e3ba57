import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_python_examples_run(tmp_path, monkeypatch):
    def run(name, folder):
        monkeypatch.chdir(folder)
        names = {}
        for code in re.findall(r"```python\n(.*?)```", (ROOT / name).read_text(), re.DOTALL):
            exec(code, names)
        return names

    assert run("docs/commands.md", tmp_path)["checkpoint"].chain.shape == (10, 32, 4)
    assert run("docs/results.md", tmp_path)["summary"].steps == 10
    assert len(run("docs/cache.md", tmp_path / "l1544")["models"]["CO"]) > 100
    assert run("docs/formats.md", tmp_path / "l1544")["chain"].shape == (10, 32, 4)
