"""A verifier for compiled Daml contracts."""

from damlsec.api import (
    Certified,
    Options,
    analyze,
    certify,
    check,
    diff,
    draft,
    inspect,
    load,
    policy,
    replay,
)
from damlsec.errors import BadInput

__all__ = [
    "BadInput",
    "Certified",
    "Options",
    "analyze",
    "certify",
    "check",
    "diff",
    "draft",
    "inspect",
    "load",
    "policy",
    "replay",
]
