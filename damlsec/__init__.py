"""A verifier for compiled Daml contracts."""

from damlsec.api import Certified, Options, certify, check, inspect, load
from damlsec.errors import BadInput

__all__ = ["BadInput", "Certified", "Options", "certify", "check", "inspect", "load"]
