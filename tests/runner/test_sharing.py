"""Which runs may use each other's cached models, and which must not."""

import pytest
import toy

import hpcmcmc

TRACKS = 31 * 21  # temperatures by zetas; a track gives the whole density axis


def fill(path, *overrides):
    return hpcmcmc.fill_cache(path, overrides, processes=1)


def test_a_fill_computes_each_integration_once(problem):
    assert fill(problem) == {"computed": TRACKS, "cached": 0, "failed": 0}
    assert fill(problem) == {"computed": 0, "cached": TRACKS, "failed": 0}
    assert hpcmcmc.run(problem, processes=1)[0].info.models["computed"] == 0


def test_a_fill_under_mpi_makes_the_same_cache(problem):
    assert toy.command("cache", "fill", problem, ranks=3).returncode == 0
    assert fill(problem)["cached"] == TRACKS


@pytest.mark.parametrize(
    "change",
    [
        "parameters.density={min=3e4,max=2e6}",
        "parameters.zeta=1",
        "parameters.density=1e5",
        "parameters.line_width=3",
    ],
)
def test_narrower_and_fixed_parameters_reuse_every_model(problem, change):
    fill(problem)
    assert fill(problem, change)["computed"] == 0


def test_a_fine_grid_reuses_the_coarse_one(problem):
    narrow = ("parameters.density=1e5", "parameters.temperature={min=10,max=11}")
    fill(problem, *narrow)
    counts = fill(problem, *narrow, "sampler.grid=fine")
    assert (counts["cached"], counts["computed"]) == (3 * 21, 9 * 81 - 3 * 21)


@pytest.mark.parametrize(
    "change", ["parameters.uv=1.0001", "chemistry.options.version=2", "parameters.age=10"]
)
def test_a_changed_input_hits_nothing(problem, change):
    fill(problem, "parameters.density=1e5")
    assert fill(problem, "parameters.density=1e5", change)["cached"] == 0


def test_one_integration_gives_a_static_clouds_whole_age_axis(problem):
    static = (
        "chemistry.cloud=static",
        "parameters.age={min=1e4,max=1e6}",
        "parameters.density=1e5",
    )
    assert fill(problem, *static)["computed"] == TRACKS


def test_there_is_nothing_to_fill_without_a_grid(problem):
    with pytest.raises(hpcmcmc.InputError, match="no grid to fill"):
        fill(problem, "sampler.grid=none")
