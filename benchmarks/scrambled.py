"""Counts the errors and warnings that `analyze` still gives when the names in a DAR mean nothing.

python -m benchmarks.scrambled [DAR]...
"""

import argparse
import hashlib
import random
import re
from collections import Counter
from functools import cache
from pathlib import Path
from time import process_time

from benchmarks.planted import errors_and_warnings
from damlsec.host import on_large_stack
from damlsec.lf.container import Container
from damlsec.lf.dar import read_dar
from damlsec.lf.schema import schema
from tests.damlsec.lf import crafted
from tests.support.corpus import corpus_entries, corpus_folder

_SDK = ("daml-prim", "daml-stdlib", "ghc-stdlib")
_OF_DAML_LF = {"Archive", "contract", "contractId"}
"""The last two are the fields of what a fetch by key gives."""


def _is_authored(package):
    return bool(package.templates) or not (package.name or _SDK[0]).startswith(_SDK)


def _dotted_names(package):
    names = [*package.data_types, *package.values]
    return {part for name in names for part in (name.module, name.name)}


def _labels(package):
    """Fields and constructors."""
    return {label for each in package.data_types.values() for label, _ in each.members}


def _methods(package):
    return {method for each in package.interfaces.values() for method in each.methods}


def new_names(dar):
    """A choice has the name of its record. A label that the SDK also declares has to stay."""
    authored = [package for package in dar.packages.values() if _is_authored(package)]
    names = {segment for each in authored for name in _dotted_names(each) for segment in name.split(".")}
    names |= {name for each in authored for name in _labels(each) | _methods(each)}
    shared = {label for each in dar.packages.values() if each not in authored for label in _labels(each)}
    old = sorted([name for name in names - shared - _OF_DAML_LF if not name.startswith("$")])
    random.Random(0).shuffle(old)
    return {name: f"{'Q' if name[0].isupper() else 'q'}{number}" for number, name in enumerate(old)}


def _rename(package, names, of_sdk):
    """A dotted name that the SDK defines gets its own copy of the old strings."""
    strings = list(package.interned_strings)
    package.interned_strings[:] = [names.get(text, text) for text in strings]
    for dotted in package.interned_dotted_names:
        segments = [strings[index] for index in dotted.segments_interned_str]
        if ".".join(segments) in of_sdk:
            first = len(package.interned_strings)
            package.interned_strings.extend(segments)
            dotted.segments_interned_str[:] = range(first, first + len(segments))


def scrambled(data):
    """The DAR with new names in every package but the SDK's, and so with new package ids."""
    dar, container = read_dar(data), Container(data)
    names, dalfs = new_names(dar), {}
    of_sdk = {
        name for each in dar.packages.values() if not _is_authored(each) for name in _dotted_names(each)
    }
    for content in map(container.read, container.package_entries()):
        dalfs[schema(2).Archive.FromString(content).hash] = content

    @cache
    def rewritten(id_):
        if not _is_authored(dar.packages[id_]):
            return id_, dalfs[id_]
        lf = dar.packages[id_].lf
        payload = schema(2).ArchivePayload.FromString(schema(2).Archive.FromString(dalfs[id_]).payload)
        package = schema(lf.major, lazy=True).Package.FromString(payload.daml_lf_1 or payload.daml_lf_2)
        _rename(package, names, of_sdk)
        tables = [package.interned_strings, lf.major == 2 and package.package_imports.imported_packages]
        for table in filter(None, tables):
            table[:] = [rewritten(text)[0] if text in dalfs else text for text in table]
        content = crafted.payload(package.SerializeToString(), str(lf))
        return hashlib.sha256(content).hexdigest(), crafted.dalf(content)

    return crafted.dar(*[rewritten(id_)[1] for id_ in dalfs], method=0), names


def compare(data):
    """The number of errors and warnings, and those that their detector no longer gives at their choice."""
    other, names = scrambled(data)
    old_names = {new: old for old, new in names.items()}

    def restored(choice):
        return re.sub(r"\w+", lambda found: old_names.get(found[0], found[0]), choice)

    before = errors_and_warnings(read_dar(data))
    after = errors_and_warnings(read_dar(other)) if before else []
    still = Counter([(f.detector, restored(str(entry))) for f in after for entry in (f.entry, *f.also)])
    lost = Counter([(f.detector, str(f.entry)) for f in before]) - still
    return len(before), list(lost.elements())


def main():
    """Daml-LF 1.6 has no table of strings to rewrite."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dars", nargs="*", type=Path, help="by default, the small set of the corpus")
    small = [corpus_folder() / entry.file for entry in corpus_entries("small") if entry.lf != "1.6"]
    total = kept = 0
    for path in parser.parse_args().dars or small:
        start = process_time()
        count, lost = compare(path.read_bytes())
        total, kept = total + count, kept + count - len(lost)
        print(
            f"{path.name}: {count - len(lost)} of {count}, {process_time() - start:.1f} s", *lost, flush=True
        )
    print(f"{kept} of {total} errors and warnings are still found")


if __name__ == "__main__":
    on_large_stack(main)
