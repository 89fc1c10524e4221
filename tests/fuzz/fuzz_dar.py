"""Fuzzes the DAR reader. The first byte picks the layer, so that checksums do not stop every mutation."""

from assembler import assemble
from damlsec.errors import BadInput
from damlsec.lf.container import MANIFEST, Container
from damlsec.lf.dar import read_dar
from damlsec.lf.package_decoder import decode_fully
from damlsec.lf.pretty import show_expr, show_type
from damlsec.lf.schema import schema
from tests.damlsec.lf import crafted
from tests.fuzz.runner import main
from tests.support.fixtures import fixture, fixture_names

VERSIONS = ("1.6", "1.17", "2.1", "2.3")
PLAIN = crafted.dalf(crafted.payload(crafted.package()))


def as_package(lf):
    return lambda data: crafted.dar(crafted.dalf(crafted.payload(data, lf)))


LAYERS = [
    bytes,
    lambda data: crafted.zipped((MANIFEST, data), ("0.dalf", PLAIN)),
    crafted.dar,
    lambda data: crafted.archive(data, "1.17"),
    lambda data: crafted.archive(data, "2.3"),
    *map(as_package, VERSIONS),
]


def read(data):
    if not data:
        return
    layer = data[0] % len(LAYERS)
    package = read_dar(LAYERS[layer](data[1:])).main
    decode_fully(package)
    for value in package.values.values():
        assert (show_type(value.type) + show_expr(value.body)).isprintable()


def seeds():
    yield b"\0" + crafted.dar(PLAIN)
    yield b"\0" + crafted.dar(PLAIN, descriptors=True)
    yield b"\1" + crafted.manifest("0.dalf")
    yield b"\2" + PLAIN
    for major in (1, 2):
        yield bytes([2 + major]) + crafted.expr({"app": {"fun": crafted.VAR, "args": [crafted.UNIT]}}, major)
    for layer, lf in enumerate(VERSIONS, start=len(LAYERS) - len(VERSIONS)):
        module = {"templates": [{**crafted.TEMPLATE, "choices": [crafted.CHOICE]}]}
        yield bytes([layer]) + crafted.package(major=int(lf[0]), module=module)
        for name in [name for name in fixture_names("language") if lf in fixture(name).versions][:4]:
            yield bytes([layer]) + main_package(assemble(fixture(name).source, lf, "main"))


def main_package(dar):
    container = Container(dar)
    archive = schema(2).Archive.FromString(container.read(container.package_entries()[0]))
    payload = schema(2).ArchivePayload.FromString(archive.payload)
    return payload.daml_lf_1 or payload.daml_lf_2


if __name__ == "__main__":
    main(read, seeds(), BadInput, "damlsec.lf")
