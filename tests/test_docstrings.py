"""`help()` on any public name gives each parameter, and an example that runs."""

import doctest
import inspect
import re

import pytest

import metabn as mb

# These serve the packages above `network`, and the architecture page describes them.
INTERNAL = {
    "with_model",
    "with_process",
    "with_contents",
    "with_answers",
    "flat",
    "doubts",
    "for_rows",
    "predictor",
    "situation",
    "candidates_by_group",
}
# Their methods are shown together, in the example of the class.
SHOWN_BY_CLASS = (mb.Dag, mb.Posterior, mb.Classifier, mb.Draft)

NAMES = {name: getattr(mb, name) for name in [*mb.__all__, "Classifier"]}
METHODS = {
    f"{owner.__name__}.{name}": method
    for owner in (mb.Network, mb.Metanetwork, mb.Agent, *SHOWN_BY_CLASS)
    for name, method in vars(owner).items()
    if inspect.isfunction(method) and name[0] != "_" and name not in INTERNAL
}


@pytest.mark.parametrize("name", NAMES | METHODS)
def test_public_name(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    thing = (NAMES | METHODS)[name]
    text = inspect.cleandoc(thing.__doc__)
    if inspect.isclass(thing) and issubclass(thing, mb.Error):
        text += "\n\n" + inspect.cleandoc(mb.Error.__doc__)
    else:
        for parameter in inspect.signature(thing).parameters.values():
            assert parameter.kind != parameter.VAR_KEYWORD
            named = rf"`{parameter.name}`|^    {parameter.name}:"
            assert parameter.name == "self" or re.search(named, text, re.M), parameter.name
    example = doctest.DocTestParser().get_doctest(text, {"mb": mb}, name, name, 0)
    assert example.examples or (name in METHODS and NAMES[name.split(".")[0]] in SHOWN_BY_CLASS)
    report = []
    doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example, out=report.append)
    assert not report, "".join(report)
