import hashlib
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from typer.testing import CliRunner

from hpcmcmc import downloads
from hpcmcmc.cli.data import app
from hpcmcmc.errors import HpcmcmcError, InputError
from hpcmcmc.molecules.catalogue import SHIPPED, find_molecule
from hpcmcmc.molecules.inventory import download

SOUND = (SHIPPED / "o-nh3.dat").read_bytes()


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    """A loopback server that stands in for both hosts. Its `folder` is what it serves."""

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            server.requests.append(self.path)

        def copyfile(self, source, output):
            output.write(source.read(server.cut))

    folder = tmp_path / "mirror"
    folder.mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        server.folder, server.requests, server.cut = folder, [], None
        for variable in ("HPCMCMC_LAMDA_URL", "HPCMCMC_UCLCHEM_URL"):
            monkeypatch.setenv(variable, f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("HPCMCMC_DATA", str(tmp_path / "data"))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def network(mirror, monkeypatch):
    for name in downloads.UCLCHEM_SHA256:
        (mirror.folder / name).write_text(name)
        digest = hashlib.sha256(name.encode()).hexdigest()
        monkeypatch.setitem(downloads.UCLCHEM_SHA256, name, digest)


def command(*words):
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def status(name):
    return next(row for row in command("list").splitlines() if row.startswith(f"{name} "))[11:26]


def stored(tmp_path):
    return sorted(path.name for path in (tmp_path / "data").glob("*/*"))


def test_the_command_in_the_message_gets_the_molecule(mirror):
    (mirror.folder / "hcs+@xpol.dat").write_bytes(SOUND)
    assert status("HCS+").strip() == "not downloaded"
    with pytest.raises(InputError) as caught:
        find_molecule("hcs+")
    output = command(*str(caught.value).split("hpcmcmc data ")[1].split())
    path = find_molecule("hcs+").path
    assert path.read_bytes() == SOUND and str(path) in output
    assert path.stat().st_mode == (mirror.folder / path.name).stat().st_mode
    assert status("HCS+").strip() == "downloaded"
    assert mirror.requests == ["/hcs+@xpol.dat"]


def test_a_family_and_a_file_name(mirror, tmp_path):
    files = ["oh2co-h2.dat", "ph2co-h2.dat", "so@lique.dat"]
    for name in files:
        (mirror.folder / name).write_bytes(SOUND)
    assert list(download(["h2co", "so@lique.dat"])) == ["o-H2CO", "p-H2CO", "so@lique.dat"]
    assert stored(tmp_path) == files
    assert "so@lique.dat" in command("list")


def test_sound_files_are_kept_and_damaged_ones_replaced(mirror):
    (mirror.folder / "sio.dat").write_bytes(SOUND)
    path = download(["SiO", "CO"])["SiO"]
    download(["SiO"])
    assert mirror.requests == ["/sio.dat"] and status("CO").strip() == "shipped"
    path.write_bytes(SOUND[:500])
    assert download(["SiO"])["SiO"].read_bytes() == SOUND


@pytest.mark.parametrize(
    ("body", "cut", "message"),
    [
        (None, None, "404"),
        (b"<html>Please log in</html>", None, "not a sound LAMDA file"),
        (SOUND[:5000], None, "not a sound LAMDA file"),
        (SOUND, len(SOUND) - 3, "Could not download"),
    ],
    ids=["absent", "web page", "truncated file", "broken connection"],
)
def test_a_failed_download_leaves_nothing(mirror, tmp_path, body, cut, message):
    mirror.cut = cut
    if body:
        (mirror.folder / "sio.dat").write_bytes(body)
    with pytest.raises(HpcmcmcError, match=message) as caught:
        download(["SiO"])
    assert caught.value.exit_status == 1 and stored(tmp_path) == []


def test_one_failure_does_not_stop_the_rest(mirror, tmp_path):
    (mirror.folder / "cn.dat").write_bytes(SOUND)
    with pytest.raises(HpcmcmcError, match=r"(?s)sio\.dat.*CN is in place"):
        download(["SiO", "CN"])
    assert stored(tmp_path) == ["cn.dat"]


def test_bad_names_are_refused_together_before_any_request(mirror):
    with pytest.raises(InputError) as caught:
        download(["SiO", "water", "HC9N", "../sio.dat"])
    assert len(caught.value.faults) == 3 and mirror.requests == []


def test_a_folder_that_cannot_be_made(tmp_path):
    (tmp_path / "data").write_text("")
    with pytest.raises(HpcmcmcError, match="Set HPCMCMC_DATA"):
        download(["SiO"])


def test_the_network_is_fetched_once_and_repaired(mirror, network):
    assert downloads.uclchem_network() is None
    command("get", "uclchem")
    command("get", "UCLCHEM")
    assert len(mirror.requests) == 2 and status("uclchem").strip() == "downloaded"
    (downloads.uclchem_network() / "species.csv").write_text("edited")
    command("get", "uclchem")
    assert (downloads.uclchem_network() / "species.csv").read_text() == "species.csv"


def test_a_wrong_checksum_keeps_neither_file(mirror, network, tmp_path):
    (mirror.folder / "reactions.csv").write_text("another version")
    with pytest.raises(HpcmcmcError, match="checksum"):
        download(["uclchem"])
    assert downloads.uclchem_network() is None and stored(tmp_path) == []


def test_the_pinned_checksums_are_those_of_the_real_network(mirror, shared):
    for name in downloads.UCLCHEM_SHA256:
        shutil.copy(shared / "data/uclchem-3.5.5" / name, mirror.folder)
    assert download(["uclchem"]) == {"uclchem": downloads.uclchem_network()}
