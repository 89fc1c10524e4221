"""Hex, hashes and signatures. On symbolic text they are uninterpreted, and so is whether they abort."""

from __future__ import annotations

import re
from collections.abc import Callable
from hashlib import sha256
from typing import TYPE_CHECKING

from damlsec.engine.builtins.table import defines, uninterpreted
from damlsec.engine.core.failures import Cause
from damlsec.engine.core.machine import Machine
from damlsec.engine.values.data import Value, Values
from damlsec.engine.values.limits import Unsupported

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePublicKey

_HEX = re.compile(r"[0-9a-f]*")
_SURROGATE = re.compile(rb"\xed[\xa0-\xbf][\x80-\xbf]?")
_FIELD_SIZE = 2**256 - 2**32 - 977
_DER_SEQUENCE = b"\x30"


class _Malformed(Exception):
    """The ledger aborts on this operand."""


def _of_hex(arity: int, name: str, *, is_bool: bool = False) -> Callable[[Callable[..., Value]], None]:
    """Define a builtin from its meaning on bytes. Its operands are lower-case hex, or else it aborts."""

    def define(compute: Callable[..., Value]) -> None:
        @defines(arity, name)
        def run(m: Machine, operands: Values) -> Value:
            for text in operands:
                if type(text) is str:
                    m.require(len(text) % 2 == 0 and bool(_HEX.fullmatch(text)), Cause.BAD_OPERAND, name)
            if any(type(text) is not str for text in operands):
                m.require(uninterpreted(f"{name} accepts", *operands, is_bool=True), Cause.BAD_OPERAND, name)
                return uninterpreted(name, *operands, is_bool=is_bool, lo=None if is_bool else 0)
            try:
                return compute(*map(bytes.fromhex, operands))
            except _Malformed:
                m.fail(Cause.BAD_OPERAND, name)

    return define


@_of_hex(1, "HEX_TO_TEXT")
def _decode(data: bytes) -> str:
    """Java replaces an encoded surrogate by one character, where Python would take one for each byte."""
    return _SURROGATE.sub(b"\xff", data).decode(errors="replace")


@_of_hex(1, "SHA256_HEX")
def _sha256(data: bytes) -> str:
    return sha256(data).hexdigest()


@_of_hex(1, "KECCAK256_TEXT")
def _keccak(data: bytes) -> str:
    from Crypto.Hash import keccak

    return keccak.new(data=data, digest_bits=256).hexdigest()


def _doubtful(what: str) -> Unsupported:
    """Give up on an unusual encoding. Parsers differ there, so a ledger may accept it or not."""
    return Unsupported("construct", f"{what} is not in the usual DER encoding")


def _public_key(data: bytes) -> EllipticCurvePublicKey:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    if not data.startswith(_DER_SEQUENCE):
        raise _Malformed
    try:
        key = serialization.load_der_public_key(data)
    except (ValueError, UnsupportedAlgorithm):
        raise _doubtful("a public key") from None
    if not isinstance(key, ec.EllipticCurvePublicKey):
        raise _Malformed
    if key.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo) != data:
        raise _doubtful("a public key")
    return key


def _verify(signature: bytes, digest: bytes, public_key: bytes) -> bool:
    """ECDSA reads the digest as a number, cut to the curve's 256 bits."""
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric import ec, utils
    from cryptography.hazmat.primitives.hashes import SHA256

    key = _public_key(public_key)
    if key.curve.key_size != 256:
        raise Unsupported("construct", f"a signature is checked on the curve {key.curve.name}")
    if not signature.startswith(_DER_SEQUENCE):
        raise _Malformed
    try:
        utils.decode_dss_signature(signature)
        key.verify(signature, digest[:32].rjust(32, b"\0"), ec.ECDSA(utils.Prehashed(SHA256())))
    except ValueError:
        raise _doubtful("a signature") from None
    except InvalidSignature:
        return False
    return True


_of_hex(3, "SECP256K1_WITH_ECDSA_BOOL", is_bool=True)(_verify)


@_of_hex(3, "SECP256K1_BOOL", is_bool=True)
def _verify_hash(signature: bytes, message: bytes, public_key: bytes) -> bool:
    return _verify(signature, sha256(message).digest(), public_key)


@_of_hex(1, "SECP256K1_VALIDATE_KEY", is_bool=True)
def _is_on_curve(public_key: bytes) -> bool:
    """A key of a larger curve does not fit this one's field, and the ledger aborts."""
    point = _public_key(public_key).public_numbers()
    if max(point.x, point.y) >= _FIELD_SIZE:
        raise _Malformed
    return (point.y**2 - point.x**3 - 7) % _FIELD_SIZE == 0
