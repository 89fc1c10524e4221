"""One solver process at a time, reused until it crashes or overruns."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from threading import Timer

from certs.pools import current_pool, pool_cache
from damlsec.prover.external.worker import GRACE_SECONDS, Reply, Request

# -I, and then our own path: the child imports what we do, and nothing from the working directory.
PROGRAM = "import sys; sys.path = sys.argv[1:]; from damlsec.prover.external.worker import serve; serve()"


class Child:
    def __init__(self, program: str = PROGRAM) -> None:
        self._program = program
        self._owner = os.getpid()
        self.process: subprocess.Popen[bytes] | None = None

    def ask(self, request: Request) -> Reply:
        """The solver's reply, or None if it has none in time."""
        if self._owner != os.getpid():  # a forked worker must not share its parent's pipes
            self._owner, self.process = os.getpid(), None
        if self.process is None:
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-c", self._program, *sys.path],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        process, answered = self.process, False
        assert process.stdin is not None and process.stdout is not None
        watchdog = Timer(request.clock_seconds + GRACE_SECONDS, process.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            reply: Reply = pickle.load(process.stdout)
            answered = True
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        finally:
            watchdog.cancel()
            watchdog.join()
            if not answered:
                self.stop()
        return reply

    def stop(self) -> None:
        process, self.process = self.process, None
        if process is not None and self._owner == os.getpid():
            with suppress(OSError), process:
                process.kill()


@pool_cache
def child() -> Child:
    """The solver process of the current call, which stops it at the end."""
    started = Child()
    current_pool().on_close.callback(started.stop)
    return started
