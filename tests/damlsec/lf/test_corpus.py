import hashlib
import os
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from damlsec.errors import BadInput
from damlsec.lf import dar
from damlsec.lf.package_decoder import decode_fully
from damlsec.lf.pretty import show_type
from tests.support.corpus import LISTING, corpus_dar, corpus_entries, corpus_entry, corpus_names, download_all

READABLE = [entry.file for entry in corpus_entries() if entry.set != "refused"]
decoded = set()


@pytest.mark.corpus
@pytest.mark.parametrize("name", READABLE)
def test_every_definition_decodes(name):
    loaded, entry = corpus_dar(name), corpus_entry(name)
    assert (loaded.main.id, str(loaded.main.lf)) == (entry.package_id, entry.lf)
    for package_id in loaded.packages.keys() - decoded:
        decode_fully(loaded.packages[package_id])
        decoded.add(package_id)


@pytest.mark.corpus
@pytest.mark.parametrize("name", corpus_names("refused"))
def test_refused_by_version(name):
    with pytest.raises(BadInput, match=f"Daml-LF {corpus_entry(name).lf} is not supported"):
        corpus_dar(name)


@pytest.mark.corpus
def test_quickstart_reads_as_its_source(quickstart):
    loaded = dar.load_dar(quickstart)
    (iou,) = (template for name, template in loaded.main.templates.items() if str(name) == "Iou:Iou")
    fields = {name: show_type(field) for name, field in loaded.main.data_types[iou.name].members}
    assert fields == {
        "issuer": "Party",
        "owner": "Party",
        "currency": "Text",
        "amount": "Decimal",
        "observers": "[Party]",
    }
    assert show_type(iou.choices["Iou_Split"].result_type) == "(ContractId Iou, ContractId Iou)"
    assert any("template Iou" in text for text in loaded.sources.values())


def test_lookup_by_prefix():
    assert corpus_entry("splice-amulet-0.1.1").file.startswith("splice-amulet-0.1.1-")
    with pytest.raises(LookupError):
        corpus_entry("splice-amulet")


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def publish(root, entry, content):
    served = root / entry.repository / entry.commit / entry.path
    served.parent.mkdir(parents=True, exist_ok=True)
    served.write_bytes(content)
    return served


def test_download_once(server, tmp_path):
    entry = corpus_entry("quickstart")._replace(path="a b#.dar", sha256=hashlib.sha256(b"dar").hexdigest())
    served, folder = publish(tmp_path, entry, b"dar"), tmp_path / "out"
    assert download_all((entry,), folder, server) == 0
    served.unlink()
    assert download_all((entry,), folder, server) == 0
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {entry.file: b"dar"}


def test_the_command_keeps_no_file_with_a_wrong_hash(server, tmp_path):
    publish(tmp_path, corpus_entries("refused")[0], b"something else")
    command = [sys.executable, "-m", "tests.support.corpus", "--set", "refused", "--server", server]
    environment = {**os.environ, "DAMLSEC_CORPUS": str(tmp_path / "out")}
    result = subprocess.run(command, cwd=LISTING.parents[1], env=environment, capture_output=True, text=True)
    assert result.returncode == 1
    assert "pinned hash" in result.stderr
    assert "404" in result.stderr
    assert not list((tmp_path / "out").iterdir())
