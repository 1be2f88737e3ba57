"""The forms save an ordinary run, explain bad input beside its field, and lose nothing."""

import io
import tomllib

import pytest
import toy

from hpcmcmc.config.load import load_config
from hpcmcmc.molecules.catalogue import SHIPPED
from hpcmcmc.runner.examples import examples
from hpcmcmc.runner.preflight import inference_problem

PARAMETERS, OBSERVATIONS, OPTIONS = (
    f"{page}/core/run.toml" for page in ("parameters", "observations", "options")
)
UNSHOWN = """
# My own notes.
[chemistry]
engine = "toy:ToyChemistry"
network = "starter"
options = { version = 3 }

[parameters]
zeta = { min = 0.1, max = 10, values = [0.1, 1, 10] }
density = { min = 1e4, max = 1e7, scale = "log", step = 0.25 }
temperature = 12.345678901234567

[observations]
abundances = "abundances.csv"
calibration = { iram = 0.1 }

[sampler]
moves = { stretch = 1.0 }
seed = 9007199254740993

[truth]
density = 2e5
"""


@pytest.fixture
def file(root):
    return toy.write_problem(root / "core")


def settings(file):
    return tomllib.loads(file.read_text())


def upload(text, name="mine.csv"):
    return io.BytesIO(text if isinstance(text, bytes) else text.encode()), name


@pytest.mark.parametrize("example", ["", *examples()])
def test_visiting_each_page_of_a_new_run_changes_nothing(site, root, example):
    site.post("", {"name": "core", "example": example})
    before = {path: path.read_bytes() for path in (root / "core").iterdir()}
    assert load_config(root / "core/run.toml").cache == root / "cache"
    for path in (PARAMETERS, OBSERVATIONS, OPTIONS):
        assert site.submit(path).status == 200
    assert {path: path.read_bytes() for path in (root / "core").iterdir()} == before


def test_parameters_are_fixed_freed_and_given_priors(site, file):
    typed = {
        "density.mode": "fixed",
        "density.value": "2x10^5",
        "temperature.prior": "normal",
        "temperature.mean": "10,5",
        "temperature.sigma": "2",
        "zeta.prior": "uniform",
        "uv.mode": "free",
        "uv.min": "0.5",
        "uv.max": "5",
    }
    site.submit(PARAMETERS, {f"parameters.{name}": text for name, text in typed.items()})
    assert settings(file)["parameters"] == {
        "density": 2e5,
        "temperature": {"min": 5, "max": 20, "prior": "normal", "mean": 10.5, "sigma": 2},
        "zeta": {"min": 0.1, "max": 10, "prior": "uniform"},
        "uv": {"min": 0.5, "max": 5, "prior": "log-uniform"},
    }


def test_bad_parameters_are_explained_together_and_kept(site, file):
    typed = {
        "parameters.density.min": "lots",
        "parameters.temperature.min": "30",
        "parameters.zeta.min": "0",
        "parameters.uv.value": "7",
        "parameters.helium.value": "2",
        "priors.av.value": "10",
    }
    page = site.submit(PARAMETERS, typed, go="options")
    assert page.status == 422
    assert "'lots' is not a finite number" in page.errors["density min"]
    assert "density max" not in page.errors
    assert "Swap them" in page.errors["temperature min"]
    assert "log scale needs min above 0" in page.errors["zeta min"]
    assert "outside 0 to 1" in page.errors["helium value"]
    assert "both value and error" in "".join(v for k, v in page.errors.items() if "priors.av" in k)
    assert {name: page.form[name] for name in typed} == typed
    assert file.read_text() == toy.RUN

    form = page.form  # mend only what was wrong
    for name in ("density.min", "temperature.min", "zeta.min", "helium.value"):
        form[f"parameters.{name}"] = "1" if "helium" in name else "6"
    form["priors.av.error"] = "1"
    assert site.post(PARAMETERS, form).status == 200
    assert settings(file)["parameters"]["uv"] == 7


def test_bad_options_are_explained_and_kept(site, file):
    typed = {"sampler.walkers": "2.5", "sampler.steps": "-1", "sampler.grid": "fine", "name": ".."}
    page = site.submit(OPTIONS, typed)
    assert set(page.errors) == {"sampler.walkers", "sampler.steps", "name"}
    assert {name: page.form[name] for name in typed} == typed

    page = site.submit(OPTIONS, {"sampler.walkers": "2", "slurm.time": "soon"}, go="next")
    assert set(page.errors) == {"sampler.walkers", "slurm.time"}


def test_the_run_name_renames_its_folder(site, root, file):
    page = site.submit(OPTIONS, {"name": "TMC-1 (CP)", "sampler.start": "informed"})
    assert page.status == 200
    assert load_config(root / "TMC-1 (CP)/run.toml").sampler.start == "informed"
    assert not file.exists()


def test_saving_keeps_order_comments_and_all_that_no_page_shows(site, file):
    file.write_text(UNSHOWN)
    site.submit(PARAMETERS, {"parameters.density.max": "1e6", "parameters.zeta.min": "1"})
    site.submit(OBSERVATIONS, {"observations.redshift": "0.5"})
    site.submit(OPTIONS, {"sampler.walkers": "20"})
    expected = tomllib.loads(UNSHOWN)
    expected["parameters"]["density"]["max"] = 1e6
    expected["parameters"]["zeta"]["min"] = 1
    expected["observations"]["redshift"] = 0.5
    expected["sampler"]["walkers"] = 20
    assert settings(file) == expected
    assert inference_problem(load_config(file)).space.names == ("zeta", "density")
    assert file.with_suffix(".toml.bak").read_text() == UNSHOWN


def test_an_old_tab_undoes_nothing(site, file):
    old = site.get(OPTIONS).form
    site.submit(OPTIONS, {"sampler.steps": "777"})
    old["sampler.seed"] = "5"
    site.post(OPTIONS, old)
    assert settings(file)["sampler"] | {"steps": 777, "seed": 5} == settings(file)["sampler"]


def test_picked_lines_are_saved_as_csv_with_faults_beside_their_cells(site, file):
    assert "85.1391" in site.submit(OBSERVATIONS, {"molecule": "OCS"}, go="pick").text
    page = site.submit(OBSERVATIONS, {"line": ["OCS 72.9767794", "OCS 85.1391032"]}, go="pick")
    assert page.errors == {}
    cells = {"lines.2": ["-0.01", "bright", ""], "lines.3": ["0", "0.1", ""]}
    page = site.submit(OBSERVATIONS, cells, go="next")
    assert "not above zero" in page.errors["lines row 1 error"]
    assert "'bright'" in page.errors["lines row 2 value"]
    assert {name: page.form.getlist(name) for name in cells} == cells

    cells = {"lines.2": ["-0.01", "<0.3", ""], "lines.3": ["0.02", "0.1", ""]}
    assert site.submit(OBSERVATIONS, cells).errors == {}
    assert load_config(file).observations.lines.read_text().splitlines() == [
        "molecule,frequency,value,error,unit",
        "OCS,72.9767794,-0.01,0.02,K",
        "OCS,85.1391032,<0.3,0.1,K",
    ]
    site.submit(OBSERVATIONS, {"remove": "lines.0"})
    site.submit(OBSERVATIONS, {"remove": "lines.0"})
    assert load_config(file).observations.lines is None


def test_rows_survive_a_refusal_elsewhere_on_the_page(site, file):
    page = site.submit(
        OBSERVATIONS, {"lines.0": "CO", "lines.2": "3", "observations.redshift": "z"}
    )
    assert list(page.errors) == ["observations.redshift"]
    assert page.form.getlist("lines.2") == ["3", ""]
    form = page.form
    form["observations.redshift"] = ""
    site.post(OBSERVATIONS, form)
    assert "CO,3," in load_config(file).observations.lines.read_text()


def test_an_isotopologue_asks_for_its_ratio(site, file):
    file.with_name("13co.dat").write_bytes((SHIPPED / "co.dat").read_bytes())
    file.write_text(f'{toy.RUN}\n[molecules."13CO"]\nfile = "13co.dat"\n')
    row = ["13CO", "115.2712", "1", "0.1", "K"]
    page = site.submit(OBSERVATIONS, {f"lines.{i}": cell for i, cell in enumerate(row)})
    assert "Missing" in page.errors["13CO isotope_ratio value"]
    assert site.submit(OBSERVATIONS, {"molecules.13CO.isotope_ratio.value": "69"}).errors == {}
    assert settings(file)["molecules"] == {"13CO": {"file": "13co.dat", "isotope_ratio": 69}}


def test_an_upload_goes_through_the_reader_and_is_never_overwritten(site, file):
    table = "\ufeffMy lines\r\nSpecies;Freq (MHz);Flux (mK);Err;Note\r\nocs;72976,78;106,3;0;a\r\n"
    page = site.submit(OBSERVATIONS, {"lines.upload": upload(table)})
    assert list(page.errors) == ["lines row 1 Err"]
    page = site.submit(OBSERVATIONS, {"lines.3": ["6,8", ""], "line": "OCS 85.1391032"})
    page = site.submit(
        OBSERVATIONS, {"lines.2": ["106,3", "87,4", ""], "lines.3": ["6,8", "7", ""]}
    )
    assert page.errors == {}
    assert (file.parent / "mine.csv").read_bytes() == table.encode()
    assert ",a" in load_config(file).observations.lines.read_text()

    rows = [r for r in inference_problem(load_config(file)).datasets[0].rows if r.kind == "line"]
    assert [(r.value, r.error, r.unit) for r in rows] == [(106.3, 6.8, "mK"), (87.4, 7, "mK")]


def test_an_upload_that_is_no_table_is_refused_and_typed_rows_stay(site, file):
    changes = {"lines.0": "CO", "lines.upload": upload(b"PK\x03\x04\xff\x00", "book.xlsx")}
    page = site.submit(OBSERVATIONS, changes)
    assert "Save it as CSV" in page.errors["lines.upload"]
    assert page.form.getlist("lines.0") == ["CO", ""]
    assert sorted(path.name for path in file.parent.iterdir()) == ["abundances.csv", "run.toml"]


def test_lines_can_name_a_source_if_the_abundances_do(site, file):
    toy.write_problem(file.parent, ("north", "south"))
    row = ["CO", "115.2712", "1", "0.1", "K"]
    page = site.submit(OBSERVATIONS, {f"lines.{i}": cell for i, cell in enumerate(row)})
    assert list(page.errors) == ["lines row 1 source"]
    assert site.submit(OBSERVATIONS, {"lines.7": ["north", ""]}).errors == {}


def test_a_long_table_is_only_shown_and_its_faults_give_their_line(site, file):
    rows = "".join(f"core{n},CO,1e-4,{1e-5 * (n != 250)}\n" for n in range(300))
    table = upload(f"source,species,value,error\n{rows}")
    page = site.submit(OBSERVATIONS, {"abundances.upload": table})
    assert "mine.csv, line 252, error" in page.text
    site.submit(OBSERVATIONS)
    assert len(load_config(file).observations.abundances.read_text().splitlines()) == 301


@pytest.mark.parametrize("text", ["[chemistry", "parameters = 5\noutput = 1\nsampler = [2]", ""])
def test_a_broken_file_is_explained(site, file, text):
    file.write_text(text)
    assert "core" in site.get().text
    for path in (OBSERVATIONS, OPTIONS, "inference/core/run.toml"):
        page = site.get(path)
        assert page.errors or 'role="alert"' in page.html
    assert site.get(PARAMETERS).status < 500
