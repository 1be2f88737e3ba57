"""A client that fills in forms as a browser does, a real server, and a real browser."""

import re
import shutil
import subprocess
import time
from contextlib import ExitStack, suppress
from html.parser import HTMLParser

import pytest
import toy

pytest.importorskip("flask", reason="the ui extra is not installed")
from werkzeug.datastructures import MultiDict

from hpcmcmc.errors import HpcmcmcError
from hpcmcmc.web import jobs, runs
from hpcmcmc.web.app import create_app
from hpcmcmc.web.workspace import Workspace

TOKEN = "the-token"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


class Page(HTMLParser):
    """A response's inputs, its text, and the errors that it ties to inputs."""

    def __init__(self, response):
        super().__init__()
        self.response, self.status, self.html = response, response.status_code, response.text
        self.inputs, self.tags, self.text = [], set(), ""
        self._errors, self._described, self._error = {}, {}, None
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        own = dict(attributes)
        self.tags.add(tag)
        if own.get("id", "").endswith(".error"):
            self._error = tag, own["id"]
        if "aria-invalid" in own:
            self._described[own.get("aria-label", own["name"])] = own["aria-describedby"]
        if tag == "input" and "name" in own and own.get("type") not in ("checkbox", "file"):
            self.inputs.append([own["name"], own["value"]])
        elif tag == "select":
            self.inputs.append([own["name"], None])
        elif tag == "option" and ("selected" in own or self.inputs[-1][1] is None):
            self.inputs[-1][1] = own.get("value", "")

    def handle_endtag(self, tag):
        if self._error and self._error[0] == tag:
            self._error = None

    def handle_data(self, data):
        self.text += data
        if self._error:
            self._errors[self._error[1]] = self._errors.get(self._error[1], "") + data

    @property
    def form(self):
        return MultiDict(map(tuple, self.inputs))

    @property
    def errors(self):
        """By each marked input's accessible label, or else its name."""
        return {label: self._errors[error] for label, error in self._described.items()}


class Site:
    def __init__(self, root):
        self.root, self.token = root, TOKEN
        self.app = create_app(root, TOKEN)
        self.app.testing = True
        self.client = self.app.test_client()
        self.home = self.client.get(f"/?token={TOKEN}").location

    def get(self, path="", **options):
        return Page(self.client.get(self.home + path, **options))

    def post(self, path, data, **options):
        return Page(self.client.post(self.home + path, data=data, follow_redirects=True, **options))

    def submit(self, path, changes=(), go="stay"):
        """Load a page, change some of its inputs, and press a button."""
        form = self.get(path).form
        for name, value in {**dict(changes), "go": go}.items():
            form.setlist(name, value if isinstance(value, list) else [value])
        return self.post(path, form)

    def state(self, run):
        return re.search(r'id="state">(.*?)<', self.get(f"live/{run}").html)[1]

    def wait_until(self, condition):
        deadline = time.monotonic() + 200
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.3)


@pytest.fixture
def root(tmp_path, monkeypatch):
    """An empty folder to serve. No run in it outlives the test, and no real Slurm is asked."""
    (tmp_path / "bin").mkdir()
    for name in ("sbatch", "squeue", "scancel"):
        (tmp_path / "bin" / name).write_text("#!/bin/sh\nexit 1\n")
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    for name in ("PYTHONPATH", "OMP_NUM_THREADS"):
        monkeypatch.setenv(name, toy.ENVIRONMENT[name])
    folder = tmp_path / "runs"
    folder.mkdir()
    yield folder
    for run in runs.find(Workspace(folder)):
        with suppress(HpcmcmcError, OSError):
            if (job := jobs.current(run)) and job.pid:
                jobs.stop(job)


@pytest.fixture
def site(root):
    return Site(root)


@pytest.fixture
def new_site():
    return Site


@pytest.fixture(scope="session")
def finished():
    """A function that has a toy problem run from the command line, in a folder."""

    def run(folder, sources=("",), sets=()):
        file = toy.write_problem(folder, sources)
        done = toy.command("run", file, "--processes", 1, sets=sets)
        assert done.returncode == 0, done.stderr
        return file

    return run


@pytest.fixture
def serve(root):
    """A function that starts `hpcmcmc ui`, and returns its process and the address it printed."""
    with ExitStack() as stack:

        def start():
            command = [toy.BIN / "hpcmcmc", "ui", root, "--port", "0"]
            server = subprocess.Popen(
                command, stdout=subprocess.PIPE, text=True, start_new_session=True
            )
            stack.enter_context(server)
            stack.callback(server.terminate)
            return server, next(line.strip() for line in server.stdout if "http://" in line)

        yield start


@pytest.fixture
def tab():
    """A page in headless Chromium. It must ask only loopback for anything, and raise no error."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    playwright.expect.set_options(timeout=300_000)
    asked, complaints = [], []
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_context(viewport={"width": 1200, "height": 800}).new_page()
        page.set_default_timeout(120_000)
        page.context.on("request", lambda request: asked.append(request.url))
        page.on("pageerror", complaints.append)
        page.on("console", lambda m: "Security Policy" in m.text and complaints.append(m.text))
        yield page
        browser.close()
    assert asked
    assert [url for url in asked if not url.startswith(("http://127.0.0.1:", "data:"))] == []
    assert complaints == []
