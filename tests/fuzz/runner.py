"""What the fuzz targets share.

A target `fuzz_NAME.py` calls `main`, and is run with libFuzzer's options:

    python -m tests.fuzz.fuzz_dar -max_total_time=600 [FOLDER]

FOLDER keeps the inputs between runs. Without options, it runs until it finds a fault.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path


def main(read, seeds, refusals, instrument):
    """Feed `read` with bytes, starting from `seeds`. It may raise only `refusals`.

    Coverage is measured in the loaded modules whose names start with `instrument`.
    """
    import atheris

    def run_one(data):
        try:
            read(data)
        except refusals as refusal:
            assert str(refusal).isprintable(), f"the message is not one line of text: {refusal!a}"

    for name, module in list(sys.modules.items()):
        if name.startswith(instrument):
            for function in _functions(module):
                atheris.instrument_func(function)
    # libFuzzer ends the process without any cleaning up, so the seeds go in a folder that is reused.
    folder = Path(tempfile.gettempdir()) / f"damlsec-{Path(sys.argv[0]).stem}-{os.getuid()}"
    folder.mkdir(exist_ok=True)
    for index, seed in enumerate(seeds):
        (folder / f"seed-{index}").write_bytes(seed)
    atheris.Setup([sys.argv[0], "-timeout=20", *sys.argv[1:], str(folder)], run_one)
    atheris.Fuzz()


def _functions(module):
    owned = [item for item in vars(module).values() if getattr(item, "__module__", None) == module.__name__]
    members = [member for item in owned if isinstance(item, type) for member in vars(item).values()]
    return [
        item
        for item in (*owned, *members)
        if hasattr(item, "__code__") and item.__code__.co_filename == module.__file__
    ]


def short_run(target, runs, scratch):
    """For a test: run the module tests.fuzz.`target` from a fixed seed, and fail on any fault."""
    import pytest

    pytest.importorskip("atheris")
    options = ["-seed=1", f"-runs={runs}", f"-artifact_prefix={scratch}/"]
    # libFuzzer limits the peak size of its process, which a direct child would inherit from the test's.
    result = subprocess.run(
        ["sh", "-c", '"$@"; exit $?', "sh", sys.executable, "-m", f"tests.fuzz.{target}", *options],
        cwd=Path(__file__).parents[2],
        env={**os.environ, "TMPDIR": str(scratch), "PYTHONHASHSEED": "0"},
        capture_output=True,
        text=True,
        errors="replace",
        timeout=300,
    )
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]
    assert f"Done {runs} runs" in result.stderr
