import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("bank")
CERTIFY = [sys.executable, "-m", "damlsec", "certify", "fixed.dar", "--jobs", "1"]


@pytest.fixture(autouse=True)
def talkative(bank):
    """With a config file, a line goes to standard error before the work starts."""
    Path("damlsec.yaml").write_text("require: [conserves]")


def test_a_reader_that_has_gone_changes_nothing():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(CERTIFY, stdout=writer, stderr=writer)
    os.close(writer)
    assert (done.returncode, Path("fixed.dcert").exists()) == (0, True)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="it needs /dev/full")
@pytest.mark.parametrize(
    ("redirect", "code"), [(">/dev/full", 2), (">&-", 2), ("2>/dev/full", 0), ("2>&-", 0)]
)
def test_a_full_or_closed_stream_is_no_internal_error(redirect, code):
    done = subprocess.run(
        ["sh", "-c", f'exec "$@" {redirect}', "sh", *CERTIFY], capture_output=True, text=True
    )
    assert (done.returncode, Path("fixed.dcert").exists()) == (code, True)
    assert ("cannot write to standard output" in done.stderr) == (code == 2)
