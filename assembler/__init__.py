"""Assembles Daml-LF text into a DAR, for tests and examples. See docs/fixtures.md."""

from assembler.dar import VERSIONS, assemble
from assembler.errors import AssemblyError

__all__ = ["VERSIONS", "AssemblyError", "assemble"]
