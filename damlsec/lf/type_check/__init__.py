"""Finding a type error in a world's code.

No verdict rests on this. It runs only after the evaluator has tripped, to tell a fault in the code
from a fault of our own. So it may miss an error, but each one that it names must be real.
"""

from damlsec.lf.type_check.definitions import type_error

__all__ = ["type_error"]
