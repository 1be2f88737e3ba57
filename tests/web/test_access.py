"""Login nodes are shared."""

import io
import re
import socket
from pathlib import Path
from urllib.parse import quote, urlsplit

import pytest
import toy

from hpcmcmc import web
from hpcmcmc.cli import ui
from hpcmcmc.errors import HpcmcmcError, InputError
from hpcmcmc.web import server

RUN = "core/run.toml"
SECRET = "species,value,error\nSECRET,1,1\n"
MARKUP = "<img src=x onerror=alert(1)>\"'&{{7*7}}"


@pytest.fixture
def outside(root):
    """A folder beside the served one, which must end as it began."""
    folder = root.with_name("runs-private")
    toy.write_problem(folder)
    for name in ("secret.csv", "species.csv", "report.html"):
        (folder / name).write_text(SECRET)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    yield folder
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    assert sorted(path.name for path in root.parent.iterdir()) == ["bin", "runs", "runs-private"]


def test_it_listens_on_loopback_alone_and_keeps_its_token_out_of_its_arguments(serve):
    process, address = serve()
    url = urlsplit(address)
    assert url.hostname == "127.0.0.1"
    assert len(token := url.query.removeprefix("token=")) >= 32
    if not Path("/proc/net/tcp").exists():
        pytest.skip("there is no /proc to list sockets with")
    own = {link.readlink().name for link in Path(f"/proc/{process.pid}/fd").iterdir()}
    tables = [path.read_text() for path in Path("/proc/net").glob("tcp*")]
    rows = [line.split() for table in tables for line in table.splitlines()[1:]]
    assert [row[1] for row in rows if f"socket:[{row[9]}]" in own] == [f"0100007F:{url.port:04X}"]
    assert token not in Path(f"/proc/{process.pid}/cmdline").read_text()


def test_a_port_in_use_is_explained(root):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="port"):
        server.serve(root, taken.getsockname()[1])


def test_a_missing_extra_is_explained(root, monkeypatch):
    monkeypatch.setattr(ui, "find_spec", lambda name: None)
    with pytest.raises(HpcmcmcError, match=re.escape(".[ui]")):
        ui.ui(root)


def test_every_address_needs_the_token(site, root):
    toy.write_problem(root / "core")
    stranger = site.app.test_client()
    rules = [(r.rule, method) for r in site.app.url_map.iter_rules() for method in r.methods]
    for rule, method in [*rules, ("/", "GET"), ("/?token=", "GET"), ("/?token=é", "GET")]:
        path = re.sub("<.*?>", "corner", rule.replace("<run:run>", RUN))
        for cookie in ("", "wrong"):
            stranger.set_cookie("hpcmcmc", cookie)
            response = stranger.open(path, method=method, data={"name": "new"})
            assert response.status_code == 403
            assert site.home not in response.text + str(response.headers)
    assert site.get().status == 200
    assert not (root / "new").exists()


def test_the_cookie_is_kept_from_other_ports(site, root, new_site):
    cookie = site.app.test_client().get(f"/?token={site.token}").headers["Set-Cookie"]
    assert f"Path={site.home};" in cookie + ";"
    assert "HttpOnly" in cookie
    assert len(site.home) > 20
    assert new_site(root).home != site.home


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://elsewhere.invalid"},
        {"Origin": "http://localhost:9999"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"},
        {"Host": "localhost.elsewhere.invalid", "Origin": "http://localhost.elsewhere.invalid"},
    ],
)
def test_other_origins_are_refused_even_with_the_token(site, root, headers):
    client, headers = site.app.test_client(use_cookies=False), dict(headers)
    headers["Cookie"] = f"hpcmcmc={site.token}"
    assert client.get(site.home, headers=headers).status_code == 403
    assert client.post(site.home, data={"name": "new"}, headers=headers).status_code == 403
    assert not any(root.iterdir())


def test_a_tunnel_may_have_another_port(site, root):
    headers = {"Host": "localhost:4321", "Origin": "http://localhost:4321"}
    response = site.client.post(site.home, data={"name": "new"}, headers=headers)
    assert response.location == f"{site.home}parameters/new/run.toml"


@pytest.mark.parametrize("name", ["../up", "..", "a/b", "", ".hidden", "a\0b", "-x", "x" * 300])
def test_a_name_makes_one_folder_inside(site, root, outside, name):
    page = site.post("", {"name": name})
    assert page.status == 422
    assert page.form["name"] == name
    assert list(page.errors) == ["name"]
    assert not any(root.iterdir())


def test_addresses_do_not_lead_outside(site, root, outside):
    (root / "link").symlink_to(outside)
    (root / "file.toml").symlink_to(outside / "run.toml")
    for way in ("../runs-private", "%2e%2e/runs-private", "link", f"%2F{outside}", "a%00"):
        for page, name in (("parameters", "run.toml"), ("written", "report.html")):
            assert site.get(f"{page}/{way}/{name}", follow_redirects=True).status == 404
    assert site.get("parameters/file.toml").status == 404
    assert 'id="runs"' not in site.get().html


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[chemistry]", 'output = "../../runs-private"\n[chemistry]'),
        ("[chemistry]", 'cache = "{outside}"\n[chemistry]'),
        ('"starter"', '"../../runs-private"'),
        ('"abundances.csv"', '"{outside}/secret.csv"'),
        ("[sampler]", '[molecules.CO]\nfile = "{outside}/secret.csv"\n[sampler]'),
    ],
)
def test_a_file_may_not_name_anything_outside(site, root, outside, before, after):
    file = toy.write_problem(root / "core")
    file.write_text(toy.RUN.replace(before, after.format(outside=outside)))
    assert_confined(site, root)


@pytest.mark.parametrize(
    ("link", "target"),
    [
        ("output", ""),
        ("output/run.log", "secret.csv"),
        ("output/sources/a/chain.h5", "secret.csv"),
        ("cache/live", ""),
        ("abundances.csv", "secret.csv"),
        ("network/species.csv", "species.csv"),
        (".run.ui/console.log", "secret.csv"),
    ],
)
def test_links_do_not_lead_outside(site, root, outside, link, target):
    file = toy.write_problem(root / "core")
    file.write_text(toy.RUN.replace('"starter"', '"network"'))
    (path := file.parent / link).unlink(missing_ok=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(outside / target)
    assert_confined(site, root)


def assert_confined(site, root):
    pages = [site.get(f"{page}/{RUN}") for page in ("observations", "options", "live")]
    pages += [site.get(), site.post(f"report/{RUN}", {}), site.submit(f"options/{RUN}", go="check")]
    for go in ("start", "restart", "submit"):
        pages.append(site.post(f"inference/{RUN}", {"go": go}))
        assert "leads outside" in pages[-1].text
    assert not any("SECRET" in page.html for page in pages)
    assert not list(root.rglob("resolved.toml"))


def test_an_upload_cannot_choose_its_place(site, root, outside):
    file = toy.write_problem(root / "core")
    (file.parent / "linked.csv").symlink_to(outside / "planted.csv")
    for name in ("../../runs-private/secret.csv", "run.toml", "numpy.py", "linked.csv"):
        table = io.BytesIO(b"species,value,error\nCO,1e-4,1e-5\n"), name
        assert site.submit(f"observations/{RUN}", {"abundances.upload": table}).status == 200
    new = {path.name for path in file.parent.iterdir()} - {"run.toml", "abundances.csv"}
    assert new == {"runs-private_secret.csv", "run.txt", "numpy.txt", "linked.csv", "linked-2.csv"}


@pytest.mark.parametrize(
    ("page", "name", "value"),
    [
        ("options", "chemistry.engine", "builtins:print"),
        ("options", "radiation.engine", "builtins:print"),
        ("options", "chemistry.network", "../../runs-private"),
        ("observations", "observations.lines", "../../runs-private/secret.csv"),
    ],
)
def test_a_form_can_name_neither_code_nor_a_path(site, root, outside, page, name, value):
    file = toy.write_problem(root / "core")
    assert "not offered" in site.submit(f"{page}/{RUN}", {name: value}).errors[name]
    site.submit(f"{page}/{RUN}", {"output": "../..", "slurm.options": "--wrap=true"})
    assert file.read_text() == toy.RUN


def test_names_are_shown_as_text(site, root, finished):
    finished(root / MARKUP, sources=(MARKUP.replace('"', ""), "B"))
    run = f"{quote(MARKUP)}/run.toml"
    pages = [site.get(), site.post("", {"name": f"/{MARKUP}"})]
    pages += [site.get(f"{page}/{run}") for page in ("observations", "options", "inference")]
    pages.append(site.submit(f"parameters/{run}", {"parameters.uv.value": MARKUP}))
    for page in pages:
        assert MARKUP in page.text
        assert "<img src=x" not in page.html


def test_nothing_comes_from_the_internet(site):
    policy = site.get().response.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert set(re.findall(r"[^ ;]+", policy)) - set(re.findall(r"[a-z]+-[a-z]+", policy)) == {
        "'none'",
        "'self'",
    }
    folder = Path(web.__file__).parent
    for path in (*folder.glob("templates/*"), *folder.glob("static/*.[cj]*")):
        assert not re.search(r"https?:|[\"'(]//", path.read_text()), path
