"""Starting, stopping, continuing and reopening runs."""

import os
import socket
import subprocess
import sys

import numpy as np
import toy

from hpcmcmc.config.load import load_config
from hpcmcmc.storage.checkpoint import read_checkpoint
from hpcmcmc.storage.lock import Lease

RUN = "core/run.toml"
PAGE = f"inference/{RUN}"
ENDLESS = ["sampler.steps=10000000", "sampler.stop_early=false", "sampler.checkpoint_interval=0.2"]


def chain(root, name="core"):
    return read_checkpoint(root / name / "output/chain.h5").chain


def press(site, go, **typed):
    return site.submit(PAGE, {"processes": "1", **typed}, go=go)


def test_the_check_is_shown_until_something_changes(site, root, new_site):
    toy.write_problem(root / "core")
    assert "Checking" in site.submit(f"options/{RUN}", go="check").text
    site.wait_until(lambda: "Checking" not in site.get(f"check/{RUN}").text)
    text = new_site(root).get(f"options/{RUN}").text
    assert "Each observation is within reach" in text
    assert "Cost: at most" in text
    (root / "core/abundances.csv").write_text("species,value,error\nCO,1e-4,1e-5\n")
    assert "Cost:" not in site.get(f"options/{RUN}").text


def test_a_command_line_run_is_reopened_extended_changed_and_restarted(site, root, finished):
    file = finished(root / "core")
    first = chain(root)
    assert "finished" in site.get().text
    assert site.client.get(f"{site.home}figure/fit/{RUN}").data.startswith(b"\x89PNG")

    page = press(site, "start", more="many")
    assert "whole number" in page.errors["more"]
    assert page.form["more"] == "many"
    press(site, "start", more="30")
    site.wait_until(lambda: site.state(RUN) == "finished")
    assert len(chain(root)) == 150
    np.testing.assert_array_equal(chain(root)[:120], first)

    assert "needs the same problem" in site.get(f"parameters/{RUN}").text
    change = {"parameters.zeta.max": "5"}
    site.submit(f"parameters/{RUN}", change | {"copy": "other"}, go="copy")
    copy = load_config(root / "other/run.toml")
    assert (copy.parameters["zeta"].max, load_config(file).parameters["zeta"].max) == (5, 10)
    assert (copy.cache, copy.output) == (root / "core/cache", root / "other/output")
    assert copy.observations.abundances.parent == root / "other"

    page = site.submit(f"parameters/{RUN}", change, go="inference")
    assert "parameters.zeta: was max = 10" in page.text
    press(site, "start")
    assert site.state(RUN) == "finished"
    assert "Start here" in press(site, "restart").text
    press(site, "start")
    site.wait_until(lambda: site.state(RUN) == "finished")
    assert chain(root)[..., 2].max() <= 5
    assert len(list(root.glob("core/output/before-*/chain.h5"))) == 1


def test_a_run_from_the_command_line_can_be_stopped_but_not_edited(site, root):
    file = toy.write_problem(root / "core")
    command = [toy.BIN / "hpcmcmc", "run", file, "--processes=1", *(f"--set={s}" for s in ENDLESS)]
    with subprocess.Popen(command) as process:
        try:
            site.wait_until((root / "core/output/chain.h5").exists)
            assert site.state(RUN) == "running"
            page = site.submit(f"parameters/{RUN}", {"parameters.zeta.max": "5"})
            assert (page.status, page.form["parameters.zeta.max"]) == (422, "5")
            assert file.read_text() == toy.RUN
            press(site, "stop")
            assert process.wait(200) == 75
        finally:
            process.kill()
    assert site.state(RUN) == "stopped"


def test_stop_spares_a_process_that_only_has_the_same_number(site, root):
    output = toy.write_problem(root / "core").with_name("output")
    output.mkdir()
    reader = [sys.executable, "-c", "import sys; sys.stdin.read()"]
    with subprocess.Popen(reader, stdin=subprocess.PIPE) as bystander:
        lease = Lease(output, ".job-")
        hosts = ["another-node"] + [socket.gethostname()] * (sys.platform == "linux")
        for host in hosts:
            lease.path.write_text(f"process {bystander.pid} on {host}\n")
            assert site.state(RUN) == "running"
            assert "Stop it there" in press(site, "stop").text
        left = lease.path.read_text()
        lease.release()
        lease.path.write_text(left)
        os.utime(lease.path, (0, 0))
        press(site, "stop")
        assert site.state(RUN) == "not started"
    assert bystander.returncode == 0


def test_a_failure_is_shown(site, root):
    file = toy.write_problem(root / "core")
    file.write_text(toy.RUN.replace("[parameters]", "options = { raise_above = 0 }\n[parameters]"))
    press(site, "start")
    site.wait_until(lambda: site.state(RUN) == "failed")
    assert "a bug in the engine" in site.get(PAGE).text


def test_slurm_jobs_are_submitted_found_again_and_cancelled(site, root, new_site):
    toy.write_problem(root / "core")
    tools = root.with_name("bin")
    (tools / "queue").write_text("4710 RUNNING /another/run.sbatch\n")
    for name, script in {
        "sbatch": f'echo "4711 PENDING $2" >> {tools}/queue; echo 4711',
        "squeue": f"cat {tools}/queue",
        "scancel": f'echo "$@" >> {tools}/cancelled; echo "4711 RUNNING /reused" > {tools}/queue',
    }.items():
        (tools / name).write_text(f"#!/bin/sh\n{script}\n")
    site.submit(f"options/{RUN}", {"slurm.partition": "long"})
    assert "Slurm job 4711, pending" in press(site, "submit").text
    assert "--partition=long" in (root / "core/output/run.sbatch").read_text()
    press(site, "submit")
    assert (tools / "queue").read_text().count("4711") == 1

    later = new_site(root)
    assert later.state(RUN) == "queued"
    press(later, "stop")
    press(later, "stop")
    assert (tools / "cancelled").read_text() == "4711\n"


def test_many_sources_and_an_output_chosen_on_the_command_line(site, root, finished):
    finished(root / "core", sources=("north", "south"), sets=["output=elsewhere"])
    assert "2 sources" in site.get().text
    run = "core/elsewhere/resolved.toml"
    assert f"inference/{run}" in site.get().html
    for folder in (root / "core/elsewhere/sources").iterdir():
        page = site.get(f"inference/{run}?source={folder.name}")
        assert f"<strong>{folder.name[:5]}</strong>" in page.html
        assert "Add steps" in page.text
    report = site.post(f"report/{run}", {})
    assert f"sources/{folder.name}/report.html" in report.html
    assert site.get(f"written/core/elsewhere/sources/{folder.name}/report.html").status == 200
    assert "Start here" in site.post(f"inference/{run}", {"go": "restart"}).text


def test_a_damaged_chain_can_be_restarted(site, root):
    output = toy.write_problem(root / "core").with_name("output")
    output.mkdir()
    (output / "chain.h5").write_text("cut short")
    assert "needs attention" in site.get().text
    assert site.state(RUN) == "damaged"
    assert "Restart this run" in site.get(PAGE).text
    assert "Start here" in press(site, "restart").text


def test_one_odd_run_does_not_hide_the_others(site, root):
    toy.write_problem(root)
    for name, output in (("loop", "output"), ("tilde", "~no-such-user/x"), ("nul", r"\u0000")):
        file = toy.write_problem(root / name)
        file.write_text(f'output = "{output}"\n{toy.RUN}')
    (root / "loop/output").symlink_to("output")
    page = site.get()
    assert all(f">{name}</a>" in page.html for name in (root.name, "loop", "tilde", "nul"))
