"""The commands as users run them: real engines, real MPI."""

import csv
import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import toy

import hpcmcmc
from hpcmcmc.model.forward import Forward
from hpcmcmc.model.interpolation import Interpolator
from hpcmcmc.model.posterior import Posterior
from hpcmcmc.model.problem import build_problem
from hpcmcmc.parallel.pool import SerialPool
from hpcmcmc.storage.checkpoint import read_checkpoint

SMALL = (
    "parameters.zeta=1",
    "parameters.radius=0.05",
    "parameters.temperature={min=8,max=14}",
    "sampler.walkers=8",
    "sampler.steps=60",
)


@pytest.fixture
def l1544(tmp_path):
    return hpcmcmc.init("l1544-ocs", tmp_path)


def finished(*arguments, **options):
    result = toy.command(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_chain_is_the_same_however_it_is_run(l1544):
    def sample(name, *arguments, sets=(), ranks=None):
        where = (f"output={name}", f"cache={name}-cache")
        finished("run", l1544, *arguments, sets=(*SMALL, *where, *sets), ranks=ranks)
        return read_checkpoint(l1544.parent / name / "chain.h5")

    serial = sample("serial", "--processes", 1)
    sample("halves", sets=["sampler.steps=21"], ranks=2)
    warm = sample("warm", sets=["cache=serial-cache"])
    for other in (sample("pool", "--processes", 2), sample("mpi", ranks=3), sample("halves"), warm):
        assert np.array_equal(other.chain, serial.chain)
        assert np.array_equal(other.log_prob, serial.log_prob)
    assert serial.info.models["computed"] > 0 == warm.info.models["computed"]

    summary = json.loads(finished("summary", l1544.parent / "serial", "--json"))
    assert summary["steps"] == 60 and set(summary["parameters"]) == {"density", "temperature"}


def test_the_coarse_grid_matches_no_grid(l1544):
    """By quadrature, since this slice has two modes, which a short chain would weigh badly."""
    cells = [(np.arange(count) + 0.5) / count for count in (500, 47)]
    unit = np.array(np.meshgrid(*cells, indexing="ij")).reshape(2, -1).T
    moments = {}
    for grid in ("coarse", "none"):
        sets = [*SMALL, "parameters.temperature={min=6,max=14}", f"sampler.grid={grid}"]
        problem = build_problem(hpcmcmc.load_config(l1544, sets))
        interpolator = Interpolator(problem, problem.outputs[0])
        posterior = Posterior(Forward(problem, SerialPool()), problem.datasets[0], interpolator)
        log_prob = posterior.log_prob(unit)
        weights = np.exp(log_prob - log_prob.max())
        mean = np.average(unit, axis=0, weights=weights)
        moments[grid] = mean, np.sqrt(np.average((unit - mean) ** 2, axis=0, weights=weights))
    assert (np.abs(np.subtract(*moments.values())) / moments["none"][1]).max() < 0.2


@pytest.mark.parametrize("launch", [{"ranks": 3}, {}], ids=["mpi", "local"])
def test_a_workers_exception_ends_the_job(problem, launch):
    sets = ["chemistry.options.raise_above=1"]
    result = toy.command("run", problem, "--processes", 2, sets=sets, **launch)
    assert result.returncode == 1 and "a bug in the engine" in result.stderr


def test_bad_input_exits_2_and_is_told_once_under_mpi(problem):
    result = toy.command("run", problem, sets=["sampler.wakers=3"], ranks=3)
    assert result.returncode == 2 and result.stderr.count("Did you mean walkers?") == 1


ENDLESS = ["sampler.steps=1000000", "sampler.stop_early=false"]


def test_the_time_limit_exits_75(problem):
    result = toy.command("run", problem, "--max-time", "3s", sets=ENDLESS, ranks=3)
    assert result.returncode == 75 and "again to continue" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGTERM, signal.SIGINT])
def test_a_signal_saves_and_exits_75_and_a_second_job_is_refused(problem, number):
    sets = [w for s in (*ENDLESS, "sampler.checkpoint_interval=0.1") for w in ("--set", s)]
    chain = problem.parent / "output/chain.h5"
    with subprocess.Popen([toy.BIN / "hpcmcmc", "run", problem, *sets], env=toy.ENVIRONMENT) as job:
        try:
            while not chain.exists() and job.poll() is None:
                time.sleep(0.05)
            assert toy.command("run", problem).returncode == 2
        finally:
            job.send_signal(number)
    assert job.returncode == 75
    assert read_checkpoint(chain).info.status == "stopped"


def test_model_writes_parameters_species_and_lines(l1544):
    points, out = l1544.parent / "in.csv", l1544.parent / "out.csv"
    points.write_text(
        "density,temperature,zeta,radius\n1e5,10,1,0.05\n2e5,10,1,0.05\n1e5,15,1,0.05\n"
    )
    finished("model", l1544, "--points", points, "--out", out)
    header, *rows = csv.reader(out.open())
    table = dict(zip(header, np.array(rows, dtype=float).T, strict=True))
    assert header[:4] == ["density", "temperature", "zeta", "radius"]
    assert {"CO", "#CO", "@CO"} < set(header) and all("OCS" in name for name in header[-4:])
    assert not (l1544.parent / "cache").exists()

    column = table["OCS"][0] * 1e5 * 0.05 * 3.0857e18
    conditions = ("--temperature", 10, "--h2-density", table["H2"][0] * 1e5, "--column", column)
    lines = json.loads(finished("lines", "OCS", *conditions, "--width", 0.37, "--json"))
    assert table[header[-4]][0] == pytest.approx(1000 * lines[5]["t_r"], rel=1e-4)


def test_model_refuses_to_guess_a_free_parameter_or_to_overwrite_its_input(l1544):
    points = l1544.parent / "in.csv"
    points.write_text("density,temperature,zeta\n1e5,10,1\n")
    result = toy.command("model", l1544, "--points", points, "--out", l1544.parent / "out.csv")
    assert result.returncode == 2 and "parameters.radius" in result.stderr
    assert toy.command("model", l1544, "--points", points, "--out", points).returncode == 2
    assert points.read_text().startswith("density,temperature,zeta\n")


def test_init_loses_nothing(l1544):
    l1544.write_text("mine")
    assert toy.command("init", "mock", l1544.parent).returncode == 2
    assert l1544.read_text() == "mine"


def test_help_loads_no_heavy_library():
    code = "import sys, hpcmcmc.cli; print({'numpy', 'numba', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
