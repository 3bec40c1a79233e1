import re
from queue import Queue

import httpx
import pytest

import metabn as mb
from metabn.view.page.server import MOST_BYTES


@pytest.fixture(scope="module")
def client():
    explorer = mb.explore(mb.example("asia"), browser=False, wait=False)
    with explorer, httpx.Client(base_url=explorer.url, trust_env=False) as client:
        yield client


def test_beliefs_are_the_librarys(client):
    net, question = mb.example("asia"), {"do": {"bronc": "yes"}}
    given = {"dysp": "yes", "xray": {"likelihood": {"yes": 3, "no": 1}}}
    answer = client.post("api/beliefs", json=question | {"given": given}).json()
    expected = net.marginals(given | {"xray": mb.Likelihood({"yes": 3, "no": 1})}, **question)
    assert answer["exact"]
    for node, belief in zip(
        client.get("api/network").json()["nodes"], answer["nodes"], strict=True
    ):
        assert belief["p"] == pytest.approx(list(expected[node["name"]].values()))


def test_panels_respect_an_intervention(client):
    question = {"target": "lung", "given": {"xray": "yes"}}
    (_, table) = client.post("api/why", json=question).json()
    assert table["rows"] == [["xray=yes", "+0.4337", "0.0550", "0.4887"]]
    cut = question | {"do": {"either": "yes"}}
    assert abs(float(client.post("api/why", json=cut).json()[1]["rows"][0][1])) < 1e-9
    assert client.post("api/next", json=question).json()[1]["rows"][0][0] == "either"
    assert "either" not in [row[0] for row in client.post("api/next", json=cut).json()[1]["rows"]]


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        ("beliefs", '{"given": {"either": "no", "tub": "yes"}}', 422, "cannot all hold"),
        ("beliefs", '{"given": {"tubb": "yes"}}', 422, "Did you mean 'tub'"),
        ("beliefs", '{"givn": {}}', 422, "Did you mean 'given'"),
        ("beliefs", '{"given": []}', 422, "must be"),
        ("beliefs", '{"given": {"tub": {"between": [1, "x"]}}}', 422, "two numbers"),
        ("beliefs", '{"given": {"tub": "yes"}, "do": {"tub": "no"}}', 422, "both"),
        ("beliefs", "[]", 422, "object"),
        ("beliefs", "{", 400, "not JSON"),
        pytest.param("beliefs", "[" * 100_000, 400, "not JSON", id="deep"),
        pytest.param("beliefs", " " * (MOST_BYTES + 1), 413, "at most", id="large"),
        ("why", "{}", 422, "target"),
        ("decision", "{}", 422, "no Utility"),
        ("picture", '{"frame": [0, 0, 0, NaN]}', 422, "frame"),
        ("picture", '{"format": "../x"}', 422, "svg or png"),
    ],
)
def test_bad_requests_are_explained(client, path, body, status, message):
    response = client.post(f"api/{path}", content=body)
    assert response.status_code == status
    assert message in response.json()["message"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.test"},
        {"Host": "localhost.example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_foreign_pages_are_refused(client, headers):
    assert client.get("api/network", headers=headers).status_code == 403
    assert client.post("api/beliefs", json={}, headers=headers).status_code == 403


def test_only_the_pages_own_files_are_served(client):
    assert client.base_url.host == "127.0.0.1"
    assert "default-src 'self'" in client.get("").headers["content-security-policy"]
    for path in ("server.py", "..%2Fserver.py", "static/main.js"):
        assert client.get(path).status_code == 404


def test_a_port_in_use_is_explained(client, cli):
    code, _, err = cli("explore", "asia", "--no-browser", "--port", client.base_url.port)
    assert code == 2
    assert "Choose another" in err


@pytest.mark.parametrize("name", ["cancer", "fever", "wealth", "wildcatter"])
def test_every_family_shows_its_distribution(name):
    net = mb.example(name)
    explorer = mb.explore(net, browser=False, wait=False)
    with explorer, httpx.Client(base_url=explorer.url, trust_env=False) as client:
        for variable, distribution in net.items():
            sheets = client.post("api/node", json={"target": variable}).json()
            assert sheets[0]["title"]
            assert sheets[-1]["rows"] or distribution.kind == "decision"


def test_the_address_is_a_secret(client, monkeypatch):
    assert client.get(client.base_url.join("/api/network")).status_code == 403
    assert client.post(client.base_url.join("/guess/api/edit"), json={}).status_code == 403
    opened = Queue()
    monkeypatch.setattr("webbrowser.open", opened.put)
    with mb.explore(mb.example("asia"), wait=False) as page:
        ticket = opened.get(timeout=10)
        first, second = (httpx.get(ticket, trust_env=False, follow_redirects=True) for _ in "12")
        assert (ticket != page.url, first.url, second.status_code) == (True, page.url, 403)


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        ("beliefs", {"model": "another"}, "no longer has"),
        ("edit", {"edits": [{"op": "save", "path": "elsewhere.toml"}]}, "no edit 'save'"),
        ("edit", {"edits": [{"op": "rename", "name": "asia"}]}, "malformed"),
        ("edit", {"edits": [{"op": "connect", "parent": "dysp", "child": "smoke"}]}, "loop"),
        ("edit", {"changes": {"variables": {"X": {"parents": ["Y"]}}}}, "Y|damaged"),
        ("download", {"format": "../x"}, "no format"),
    ],
)
def test_bad_edits_are_explained(client, path, body, message):
    assert re.search(message, client.post(f"api/{path}", json=body).json()["message"])


def test_a_save_that_would_lose_something_waits_for_a_yes(tmp_path):
    mb.save(mb.example("asia"), path := tmp_path / "asia.bif")
    path.write_text(before := f"// checked by the clinic\n{path.read_text()}")
    explorer = mb.explore(path, browser=False, wait=False)
    with explorer, httpx.Client(base_url=explorer.url, trust_env=False) as client:
        view = client.post("api/edit", json={"edits": [{"op": "remove", "name": "xray"}]}).json()
        save = {"model": view["model"], "stamp": view["stamp"]}
        assert (client.post("api/save", json=save).json()["error"], path.read_text()) == (
            "Doubt",
            before,
        )
        client.post("api/save", json=save | {"anyway": True})
    assert len(mb.load(path)) == 7
