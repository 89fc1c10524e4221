"""Builds an engine's driver, once for each version of its sources, and starts it."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

DRIVERS = Path(__file__).parent / "drivers"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "damlsec" / "oracle"
SMALL_JVM = ["-Xmx2g", "-Xss64m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
# The status with which Java ends when it runs out of memory, and Driver.java when it runs out of time.
ENDLESS = 3


def _require_tools(*tools):
    missing = [tool for tool in tools if not shutil.which(tool)]
    if missing:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"the official engine needs a JDK (17 or later) and Maven; not found: {', '.join(missing)}")


def _built(inputs, command):
    """The folder that `command(folder)` fills from these bytes. It appears whole or not at all."""
    folder = CACHE / hashlib.sha256(b"".join(inputs)).hexdigest()[:16]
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


def _class_path(driver, variable):
    """From the environment, or else the jars that the driver's pom.xml names."""
    if variable:
        return os.environ.get(variable) or pytest.skip(f"${variable} does not give the engine's class path")
    _require_tools("mvn")
    pom = DRIVERS / driver / "pom.xml"
    fetch = ["mvn", "-B", "-q", "-f", pom, "dependency:copy-dependencies"]
    return str(_built([pom.read_bytes()], lambda folder: [*fetch, f"-DoutputDirectory={folder}"]) / "*")


def start(driver, variable):
    _require_tools("java", "javac")
    engine = _class_path(driver, variable)
    sources = sorted([*DRIVERS.glob("*.java"), *DRIVERS.glob(f"{driver}/*.java")])
    classes = _built(
        [engine.encode(), *map(Path.read_bytes, sources)],
        lambda folder: ["javac", "-cp", engine, "-d", folder, *sources],
    )
    return subprocess.Popen(
        [
            "java",
            *SMALL_JVM,
            "-XX:+ExitOnOutOfMemoryError",
            "-cp",
            f"{classes}{os.pathsep}{engine}",
            "Oracle",
        ],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        encoding="utf-8",
    )
