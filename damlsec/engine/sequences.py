"""The questions that a third party's detector may ask of a run's lists, as docs/detectors.md shows."""

from damlsec.engine.values.sequences import all_of, any_of, length, non_empty, total_of

__all__ = ["all_of", "any_of", "length", "non_empty", "total_of"]
