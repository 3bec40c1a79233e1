"""What the parts of Netica's files mean, for saving into one."""

import re
import warnings

from metabn.errors import OWN_FILES, listing
from metabn.formats.dne.reader import HIDDEN
from metabn.formats.dne.writer import spelling
from metabn.formats.kept.merging import VARIABLE, Changes, Dialect
from metabn.formats.kept.parts import Part, blocks, keyed
from metabn.formats.source import C_COMMENT

_DEFINING = {"kind", "chance", "parents", "probs", "functable"}
_OURS = _DEFINING | {"bnet", "node", "discrete", "states", "numstates", "levels", "statetitles"}
_OURS |= {"title", "comment", "visual", "center", "belief", "whenchanged"}


def _identify(part: Part, holder: Part) -> tuple[str, str]:
    if part.word == "node" and holder.word == "bnet":
        return VARIABLE, HIDDEN.sub(" ", part.head)[:-1].split()[1]
    return part.word, ""


def _prepare(root: Part, changes: Changes) -> None:
    gone, outdated = {*changes.before}.difference(changes.after), []
    new = [spelling(name) for name in changes.after if name not in changes.before]
    for holder in root.walk():
        for part in holder.children:
            if part.word == "equation" and holder.key[1] in changes.redefined - gone:
                outdated.append(holder.key[1])
            elif part.word == "nodes" and gone:  # of a set of nodes
                part.head = _relisted(part.head, gone, [])
            elif part.word == "elimorder" and (gone or new):  # which must list every node
                part.head = _relisted(part.head, gone, new)
    if outdated:
        message = (
            f"Netica's equations for {listing(outdated)} stay, but no longer give their tables."
        )
        warnings.warn(message, skip_file_prefixes=OWN_FILES)


def _relisted(field: str, gone: set[str], new: list[str]) -> str:
    key, *names = re.findall(r"\w+", field)
    return f"{key} = ({', '.join([name for name in names if name not in gone] + new)});"


DIALECT = Dialect(
    lambda text: keyed(blocks(text, HIDDEN, C_COMMENT), _identify),
    _DEFINING,
    {"numcases", "fading", "inputs", "link", "belief", "evidence", "likelihood", "statecomments"},
    lambda part: part.word in _OURS,
    _prepare,
    spelling=spelling,
)
