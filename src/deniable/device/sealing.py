"""Sealing a report so that only the collector can read it.

This is HPKE (RFC 9180) in base mode, one message to a context, with DHKEM(P-256, HKDF-SHA256),
HKDF-SHA256 and AES-128-GCM. Every primitive is `cryptography`'s. It is the one package that a
device needs beyond the standard library, and only for a survey with a shuffler.
"""

import base64
import re
from typing import Any

from .canonical import canonical_json
from .errors import InvalidValueError

ENC_BYTES = 65  # An uncompressed point. A sealed report starts with it.
SEAL_BYTES = ENC_BYTES + 16  # What sealing adds to a report.

_KEM = b"KEM\x00\x10"
_SUITE = b"HPKE\x00\x10\x00\x01\x00\x01"
_PUBLIC_KEY = re.compile(r"B[A-P][A-Za-z0-9+/]{84}[AEIMQUYcgkosw048]=")


def check_public_key(text: object) -> None:
    """It has just one spelling, so two keys can be compared as text."""
    if not (isinstance(text, str) and _PUBLIC_KEY.fullmatch(text)):
        raise InvalidValueError(
            "The survey's public_key is not a P-256 point in base64. Get it again from its link."
        )


def binding(fingerprint: str, unit: str, round: str | None) -> bytes:
    """HPKE's `info`. A report that is moved to another survey, unit or round does not open."""
    return canonical_json(["deniable-report", 1, fingerprint, unit, round or ""])


def seal(public_key: str, info: bytes, report: bytes) -> bytes:
    """`enc`, and then the ciphertext."""
    from cryptography.hazmat.primitives.asymmetric import ec

    recipient = base64.b64decode(public_key)
    ephemeral = ec.generate_private_key(ec.SECP256R1())
    enc = point_of(ephemeral)
    try:
        cipher, nonce = key_schedule(ephemeral, recipient, enc + recipient, info)
    except ValueError:
        raise InvalidValueError(
            "The survey's public_key is not on the curve P-256. Get it again from its link."
        ) from None
    return enc + cipher.encrypt(nonce, report, b"")


def point_of(private_key: Any) -> bytes:
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    return private_key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)


def key_schedule(own: Any, peer: bytes, kem_context: bytes, info: bytes) -> tuple[Any, bytes]:
    """The cipher and nonce that both sides derive. A peer off the curve is a `ValueError`."""
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    point = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), peer)
    agreed = _extract(_KEM, b"", b"eae_prk", own.exchange(ec.ECDH(), point))
    shared = _expand(_KEM, agreed, b"shared_secret", kem_context, 32)
    context = b"\x00" + _extract(_SUITE, b"", b"psk_id_hash", b"")
    context += _extract(_SUITE, b"", b"info_hash", info)
    secret = _extract(_SUITE, shared, b"secret", b"")
    key = _expand(_SUITE, secret, b"key", context, 16)
    return AESGCM(key), _expand(_SUITE, secret, b"base_nonce", context, 12)


def _extract(suite: bytes, salt: bytes, label: bytes, material: bytes) -> bytes:
    from cryptography.hazmat.primitives import hashes, hmac

    mac = hmac.HMAC(salt or bytes(32), hashes.SHA256())
    mac.update(b"HPKE-v1" + suite + label + material)
    return mac.finalize()


def _expand(suite: bytes, key: bytes, label: bytes, context: bytes, length: int) -> bytes:
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.kdf.hkdf import HKDFExpand

    info = length.to_bytes(2) + b"HPKE-v1" + suite + label + context
    return HKDFExpand(hashes.SHA256(), length, info).derive(key)
