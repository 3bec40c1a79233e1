"""From a continuous distribution to one of GeNIe's expressions."""

from collections.abc import Callable, Mapping
from typing import Any

from metabn.errors import FormatError
from metabn.formats.equivalents import variables_of
from metabn.formats.names import Names
from metabn.formats.xdsl.spelling_out import percentiles, pert
from metabn.formats.xdsl.vocabulary import SHARED, TO_GENIE
from metabn.model import Distribution
from metabn.model.families.equation.syntax import Term
from metabn.network import Network

_SPELT_OUT: dict[str, Callable[..., Term]] = {"pert": pert, "percentiles": percentiles}
_SHARED = {name.lower(): name for name in SHARED}


class Expressions:
    def __init__(self, network: Network, names: Names) -> None:
        self._variables, self._names = variables_of(network), names

    def write(self, name: str, distribution: Distribution) -> str:
        if distribution.selector:
            return self._switch(name, distribution, distribution.candidates, ())
        if (term := distribution.expression()) is None:
            raise FormatError(
                f"XDSL cannot hold {name!r}, which is a {type(distribution).__name__}."
            )
        return self._node(name, term)

    def _switch(
        self,
        name: str,
        switch: Distribution,
        options: Mapping[Any, Distribution],
        key: tuple[str, ...],
    ) -> str:
        if len(key) == len(switch.selector):
            return self.write(name, options[key if len(key) > 1 else key[0]])
        selector = self._variables[switch.selector[len(key)]]
        cases = [self._switch(name, switch, options, (*key, state)) for state in selector.states]
        return self._choose(selector.name, cases)

    def _node(self, name: str, node: Term) -> str:
        if node.op == "number":
            return _number(node.value)
        if node.op == "name":
            return self._names[node.value]
        if node.op == "lookup":
            return self._choose(node.names[0], list(map(_number, node.value)))
        if node.op in _SPELT_OUT and not any(arg.random for arg in node.args):
            return self._node(name, _SPELT_OUT[node.op](*node.args))
        args = [self._node(name, arg) for arg in node.args]
        if node.op == "+":
            return f"({'+'.join(args)})"
        if node.op in TO_GENIE:
            return TO_GENIE[node.op].format(*args)
        if node.op in _SHARED:
            return f"{_SHARED[node.op]}({','.join(args)})"
        raise FormatError(f"XDSL cannot hold {name!r}, as GeNIe has no {node.op!r}.")

    def _choose(self, parent: str, cases: list[str]) -> str:
        return f"Choose({self._names[parent]},{','.join(cases)})"


def _number(number: float) -> str:
    text = repr(float(number)).removesuffix(".0")
    return f"({text})" if text[0] == "-" else text
