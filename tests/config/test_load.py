import pytest

from hpcmcmc.config.load import load_config, parse_config, settings_of
from hpcmcmc.errors import InputError

BASE = '[chemistry]\nnetwork = "starter"\n'


@pytest.fixture
def load(tmp_path):
    def loaded(text, *overrides):
        (tmp_path / "run.toml").write_text(text, encoding="utf-8", newline="")
        return load_config(tmp_path / "run.toml", overrides)

    return loaded


def test_paths_are_relative_to_the_file(load, tmp_path):
    config = load('cache = "../models"\n[chemistry]\nnetwork = "mine"')
    assert config.output == tmp_path / "output"
    assert config.cache == tmp_path.parent / "models"
    assert config.chemistry.network == str(tmp_path / "mine")


def test_a_file_saved_on_windows_reads_the_same(load):
    assert load("\ufeff" + BASE.replace("\n", "\r\n")) == load(BASE)


def test_overrides(load):
    config = load(
        BASE + "[parameters]\ndensity = { min = 1e4, max = 1e6 }\nzeta = 2",
        "parameters.density.max=1e7",
        "parameters.zeta={ min = 1, max = 3 }",
        "sampler.steps=2e4",
        "sampler.grid=fine",
        'radiation.geometry="lvg"',
    )
    assert (config.parameters["density"].min, config.parameters["density"].max) == (1e4, 1e7)
    assert config.parameters["zeta"].max == 3
    assert (config.sampler.steps, config.sampler.grid) == (20_000, "fine")
    assert config.radiation.geometry == "lvg"


def test_settings_survive_a_round_trip(load):
    config = load(
        BASE + "[parameters]\nzeta = { min = 1, max = 3 }\n[molecules.C18O]\nisotope_ratio = 560"
    )
    assert settings_of(parse_config(settings_of(config))) == settings_of(config)


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("sampler.wakers=3", "sampler.wakers: Unknown key. Did you mean walkers?"),
        ("sampler.network=3", "Move it under [chemistry]"),
        ("sampler.density=3", "Move it under [parameters]"),
        ("sampler.cache=c", "top of the file"),
        ("sampler.walkers=1000000", "less than or equal to 10000"),
        ("sampler.walkers=true", "valid integer"),
        ("parameters.sulfur=1e-6", "Did you mean sulphur?"),
        ("parameters.density={min=1e6,max=1e4}", "Swap them"),
        ("parameters.density={min=1e6,max=1e6}", "write density = 1e+06"),
        ("parameters.density=nan", "finite"),
        ("parameters.density=[1e4,1e6]", "not a number or a range"),
        ("parameters.temperature=-3", "outside 3 to 300 K"),
        ("parameters.zeta={min=0,max=1,scale='log'}", "min above 0"),
        ("parameters.zeta={min=1,max=2,prior='normal'}", "needs mean and sigma"),
        ("parameters.zeta={min=1,max=2,mean=1,sigma=1}", "need prior"),
        ("parameters.zeta={min=1,max=2,values=[1,1.5]}", "do not reach"),
        ("molecules.C18O.isotope_ratio=-1", "molecules.C18O.isotope_ratio: -1 is outside"),
        ("priors.av={value=10}", "both value and error"),
        ("output=~no-such-user/a", "leads nowhere"),
        ("sampler=3", "as a [table]"),
        ("steps", "section.key=VALUE"),
    ],
)
def test_a_fault_says_where_and_what_to_do(load, setting, expected):
    with pytest.raises(InputError) as raised:
        load(BASE, setting)
    assert expected in str(raised.value)


def test_faults_come_together_with_their_file(load):
    with pytest.raises(InputError) as raised:
        load("[parameters]\ndensty = 1\nzeta = { min = 3, max = 1 }\n[sampler]\ngrid = 'x'")
    keys = {fault.key for fault in raised.value.faults}
    assert keys == {"chemistry", "parameters.densty", "parameters.zeta", "sampler.grid"}
    assert all(fault.file.endswith("run.toml") for fault in raised.value.faults)


@pytest.mark.parametrize(
    ("text", "expected"),
    [(BASE + "cloud = \u201cstatic\u201d", "line 3"), ("#" * 2**20, "1 MB")],
    ids=["quotes", "size"],
)
def test_unreadable_files(load, text, expected):
    with pytest.raises(InputError, match=expected):
        load(text)
