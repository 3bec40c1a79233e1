from html.parser import HTMLParser

import pytest

import metabn as mb
from metabn.examples import EXAMPLES


class Read(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [x for key, x in attributes if key in ("src", "href") and x[0] != "#"]

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("name", [*EXAMPLES, "weather"])
def test_every_example_has_a_whole_report(name, cli, tmp_path):
    cli("report", name, "-o", path := tmp_path / "r.html", "--seed", 0)
    page = Read(path)
    assert ("could not be worked out" in page.text, page.addresses) == (False, [])
    assert all(variable in page.text for variable in mb.example(name))


def test_a_report_holds_the_answers_and_every_assumption(tmp_path):
    net = mb.example("wildcatter")
    net = mb.Network(net, labels={"Oil": mb.Label("What is down there", "From the 1968 survey")})
    mb.report(
        net, path := tmp_path / "r.html", scenarios={"Tested": {"Test": "yes", "Result": "open"}}
    )
    text = Read(path).text
    for words in (
        "Expected utility: 22.5",
        "Tested",
        "From the 1968 survey",
        "P(What is down there=dry)",
        "below 0.4576: no",
        "-70",
    ):
        assert words in text


def test_names_stay_text(awkward, tmp_path):
    mb.report(awkward, path := tmp_path / "r.html", scenarios={"<b>": {'a"b\n': "yes"}})
    page = Read(path)
    assert page.tags.isdisjoint({"script", "img"})
    assert "<img src=x onerror=alert(1)>" in page.text
    with pytest.raises(mb.FormatError, match="must end in"):
        mb.report(awkward, tmp_path / "model.toml")
