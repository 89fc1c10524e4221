"""What tests share. They share terms and summaries too, so importing this opens one call for them all.

Functions of the library and commands still open calls of their own.
"""

import atexit
from contextlib import ExitStack

from damlsec.calls import call

_whole_run = ExitStack()
_whole_run.enter_context(call())
atexit.register(_whole_run.close)
