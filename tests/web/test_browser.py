"""The whole interface in headless Chromium, with the real server and engines."""

import os
import signal

import numpy as np
import pytest

from hpcmcmc.config.load import load_config
from hpcmcmc.storage.checkpoint import read_checkpoint

expect = pytest.importorskip("playwright.sync_api").expect


def press(tab, name):
    tab.get_by_role("button", name=name).click()


def wait_for_picture(tab, name):
    expect(tab.locator(f"img#{name}")).to_have_js_property("complete", True)
    assert tab.locator(f"img#{name}").evaluate("image => image.naturalWidth") > 300


def test_from_an_empty_folder_to_a_corner_plot_and_on_after_a_restart(root, serve, tab):
    server, address = serve()
    tab.goto(address)
    assert "token" not in tab.url
    tab.get_by_label("Name").fill("L1544")
    press(tab, "Create")

    tab.get_by_label("temperature is").select_option("Fixed")
    tab.get_by_label("temperature value").fill("10")
    tab.get_by_label("radius is").select_option("Free")
    tab.get_by_label("radius min").fill("0.06")
    tab.get_by_label("radius max").fill("0.04")
    press(tab, "Save and continue")
    expect(tab.locator('[id="parameters.radius"]')).to_contain_text("Swap them")
    expect(tab.get_by_label("temperature value")).to_have_value("10")
    tab.get_by_label("radius min").fill("0.02")
    press(tab, "Save and continue")

    tab.get_by_label("Molecule", exact=True).select_option("OCS")
    for frequency in ("72.9767", "85.1391"):
        tab.get_by_label("Find a transition").fill(frequency)
        tab.get_by_role("checkbox").check()  # the only one left
    press(tab, "Add the ticked lines")
    for row, (value, error) in enumerate((("106.3", "6.8"), ("87.4", "7.2")), 1):
        tab.get_by_label(f"lines row {row} value").fill(value)
        tab.get_by_label(f"lines row {row} error").fill(error)
        tab.get_by_label(f"lines row {row} unit").select_option("mK")
    press(tab, "Save and continue")

    tab.get_by_label("Walkers").fill("8")
    tab.get_by_label("Steps").fill("1e7")
    tab.get_by_label("Once converged").select_option("Take every step")
    press(tab, "Save and check")
    expect(tab.locator("#verdict")).to_contain_text("models tried")
    expect(tab.locator("#cost")).to_contain_text("Cost")
    press(tab, "Save and continue")

    tab.get_by_label("Processes").fill("1")
    press(tab, "Start here")
    wait_for_picture(tab, "corner")
    expect(tab.locator("#state")).to_have_text("running")

    os.killpg(server.pid, signal.SIGINT)  # Ctrl-C in its terminal
    assert server.wait(60) == 0
    expect(tab.locator("#offline")).to_be_visible()
    tab.goto(serve()[1])
    expect(tab.locator("#runs")).to_contain_text("running")
    tab.get_by_role("link", name="L1544").click()
    press(tab, "Stop")
    expect(tab.locator("#state")).to_have_text("stopped")
    chain_file = load_config(root / "L1544/run.toml").output / "chain.h5"
    before = read_checkpoint(chain_file).chain

    tab.get_by_role("link", name="Options").click()
    tab.get_by_label("Steps").fill(str(len(before) + 20))
    press(tab, "Inference")
    tab.get_by_label("Processes").fill("1")
    press(tab, "Continue here")
    expect(tab.locator("#state")).to_have_text("finished")
    expect(tab.locator("#step")).to_have_text(f"{len(before) + 20:,}")
    np.testing.assert_array_equal(read_checkpoint(chain_file).chain[:-20], before)
    wait_for_picture(tab, "fit")

    press(tab, "Open the report")
    expect(tab.locator(".verdict")).to_be_visible()
    assert tab.locator("#corner img").evaluate("image => image.naturalWidth") > 300


def test_another_port_gets_no_cookie_and_cannot_post(root, serve, tab):
    tab.goto(serve()[1])
    home, other = tab.url, serve()[1].partition("?")[0]
    assert "cookie" not in tab.goto(other).request.all_headers()

    form = f'<form method="post" action="{home}"><button name="name" value="new">Go</button></form>'
    tab.route(f"{other}form", lambda route: route.fulfill(body=form, content_type="text/html"))
    tab.goto(f"{other}form")
    press(tab, "Go")
    expect(tab.locator("body")).to_contain_text("another site or port")
    assert not (root / "new").exists()
