"""Builds the Java side of the oracle, once for each version of its sources, and starts it."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "damlsec" / "oracle"
SMALL_JVM = ["-Xmx1g", "-Xss64m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
# The status with which Java ends when it runs out of memory, and Oracle.java when it runs out of time.
ENDLESS = 3


def require_tools():
    missing = [tool for tool in ("java", "javac", "mvn") if not shutil.which(tool)]
    if missing:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"the official engine needs a JDK (17 or later) and Maven; not found: {', '.join(missing)}")


def _built(sources, command):
    """The folder that `command(folder)` fills. It appears whole or not at all."""
    folder = CACHE / hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            done = subprocess.run(command(partial), capture_output=True, text=True, timeout=900)
            if done.returncode:
                raise RuntimeError(f"cannot build the oracle:\n{done.stdout}{done.stderr}")
            partial.rename(folder)
    return folder


def start():
    require_tools()
    pom, sources = HERE / "pom.xml", sorted(HERE.glob("*.java"))
    fetch = ["mvn", "-B", "-q", "-f", pom, "dependency:copy-dependencies"]
    jars = _built([pom], lambda folder: [*fetch, f"-DoutputDirectory={folder}"]) / "*"
    classes = _built([pom, *sources], lambda folder: ["javac", "-cp", jars, "-d", folder, *sources])
    return subprocess.Popen(
        ["java", *SMALL_JVM, "-XX:+ExitOnOutOfMemoryError", "-cp", f"{classes}{os.pathsep}{jars}", "Oracle"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        encoding="utf-8",
    )
