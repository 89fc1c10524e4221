"""Changes to a fixture's text that change nothing that it can do: new names, and harmless refactorings."""

import re
from functools import cache
from itertools import pairwise
from random import Random

from lark import Token, Tree

from assembler.parser import parse
from damlsec.claims.specs.functions import FUNCTIONS
from damlsec.claims.specs.subjects import RUN_WORDS
from tests.support.fixtures import EXAMPLES

_DECLARING = ("module", "record", "variant", "enum", "synonym", "value", "template", "interface", "exception")
_DECLARING += ("choice", "field", "member", "method")
_STRING_OR_WORD = re.compile(r"\"(?:[^\"\\\n]|\\.)*\"|'[\w.-]+'|--[^\n]*|[^\W\d]\w*")


@cache
def _reserved():
    """The words of the two languages, and what the prelude and the assembler define."""
    root = EXAMPLES.parent
    quoting = [
        *root.glob("spec_lang/*.lark"),
        *root.glob("assembler/*.lark"),
        root / "assembler/signatures.py",
    ]
    quoted = {word for path in quoting for word in re.findall(r'"(\w+)"', path.read_text("utf-8"))}
    prelude = [parse(path.read_text("utf-8")) for path in root.glob("assembler/prelude/*.lf")]
    return quoted | {name for tree in prelude for name in _declared(tree)} | {*FUNCTIONS, *RUN_WORDS}


def _declared(tree):
    nodes = [node for node in tree.iter_subtrees() if node.data in _DECLARING]
    tokens = [each for node in nodes for each in node.children if isinstance(each, Token)]
    return {word for token in tokens for word in re.findall(r"\w+", token)}


def new_names(*sources):
    """A meaningless name, in a random order, for each that the sources declare and that is not reserved."""
    names = sorted({name for source in sources for name in _declared(parse(source))} - _reserved())
    Random(sources[0]).shuffle(names)
    return {name: f"{'Q' if name[0].isupper() else 'q'}{number}" for number, name in enumerate(names)}


def renamed(text, names):
    """A package's source or a spec. Strings and comments stay as they are."""
    return _STRING_OR_WORD.sub(lambda found: names.get(found[0], found[0]), text)


def _text(source, node):
    return source[node.meta.start_pos : node.meta.end_pos]


def _edited(source, edits):
    """Each edit is a start, an end and a text. One inside an earlier one is left out."""
    parts, done = [], 0
    for start, end, text in sorted(edits):
        if start >= done:
            parts += [source[done:start], text]
            done = end
    return "".join([*parts, source[done:]])


def _is_create(node):
    if not isinstance(node, Tree) or node.data != "application" or len(node.children) != 2:
        return False
    return node.children[0].children == ["create"]


def with_creates_swapped(source):
    """Two creates in a row change places. The block keeps its result."""
    edits = []
    for block in parse(source).find_data("block"):
        for first, second in pairwise(block.children):
            if _is_create(first) and _is_create(second):
                text = f"swapped <- {_text(source, second)}; {_text(source, first)}; pure swapped"
                edits.append((first.meta.start_pos, second.meta.end_pos, text))
    return _edited(source, edits)


def with_own_archives(source):
    """Each consuming choice of a template becomes a nonconsuming one that first archives its contract."""
    edits = []
    for template in parse(source).find_data("template"):
        for choice in template.find_data("choice"):
            tags, name, body = choice.children[0], choice.children[1], choice.children[-1]
            if not tags.children and choice.children[2].data == "fields" and name != "Archive":
                start, end = body.meta.start_pos, body.meta.end_pos
                edits += [(name.start_pos, name.start_pos, "@nonConsuming ")]
                edits += [(start, end, f"do {{ archive self; {source[start:end]} }}")]
    return _edited(source, edits)


def with_helpers(source):
    """Each copy of `this` is created by a function of the module."""
    edits = []
    for number, template in enumerate(parse(source).find_data("template")):
        name = next(each for each in template.children if isinstance(each, Token) and each.type == "CON")
        calls = [
            node.children[0].meta
            for node in template.iter_subtrees()
            if _is_create(node) and re.match(r"create (this$|\{ this with)", _text(source, node))
        ]
        edits += [(call.start_pos, call.end_pos, f"store{number}") for call in calls]
        if calls:
            helper = f"val store{number} (new : {name}) : Update (ContractId {name}) = create new;\n"
            edits.append((template.meta.start_pos, template.meta.start_pos, helper))
    return _edited(source, edits)


def refactored(source):
    return with_own_archives(with_helpers(with_creates_swapped(source)))
