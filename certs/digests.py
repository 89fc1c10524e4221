"""A collision-resistant name for the structure of a term. docs/calculus.md gives the bytes hashed."""

from __future__ import annotations

from hashlib import sha256

from certs.terms import APP, TEXT, VAR, Scalar, Term, subterms


def _header(term: Term) -> str:
    """All of a term but its operands. A string follows its length, so it cannot pose as syntax."""
    op, data = term.op, term.data
    if data is None:
        return f"{op:d}"
    if op is APP:
        return f"{op:d} {len(data.name)}:{data.name} {data.is_bool:d} {data.lo} {data.hi}"
    if op is TEXT:
        return f"{op:d} {len(data)}:{data}"
    if op is VAR:
        return f"{op:d} {data} {term.is_bool:d}"
    return f"{op:d} {','.join(map(hex, data[0]))} {data[1]:#x}"


def digest(term: Scalar) -> bytes:
    """SHA-256 of one line for each subterm, in the canonical numbering."""
    if not isinstance(term, Term):
        return sha256((str(term) if isinstance(term, bool) else hex(term)).encode()).digest()
    names: dict[Scalar, str] = {}
    lines: list[str] = []
    for part in subterms((term,)):
        operands = " ".join([names.get(arg) or hex(arg) for arg in part.args])
        names[part] = f"#{len(lines)}"
        lines.append(f"{_header(part)}({operands})")
    return sha256("\n".join(lines).encode(errors="surrogatepass")).digest()
