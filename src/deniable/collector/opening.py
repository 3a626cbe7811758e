"""The collector's key for one survey, and opening what was sealed to it."""

import base64
from collections.abc import Iterable, Iterator
from contextlib import suppress

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric import ec

from deniable.device.sealing import ENC_BYTES, key_schedule, point_of


def new_key() -> tuple[bytes, str]:
    """The private key, and the public one as a survey states it."""
    key = ec.generate_private_key(ec.SECP256R1())
    return key.private_numbers().private_value.to_bytes(32), base64.b64encode(
        point_of(key)
    ).decode()


def opened(private_key: bytes, info: bytes, sealed: Iterable[bytes]) -> Iterator[bytes]:
    """The reports that open. The others are skipped."""
    key = ec.derive_private_key(int.from_bytes(private_key), ec.SECP256R1())
    own = point_of(key)
    for report in sealed:
        enc = report[:ENC_BYTES]
        with suppress(ValueError, InvalidTag):
            cipher, nonce = key_schedule(key, enc, enc + own, info)
            yield cipher.decrypt(nonce, report[ENC_BYTES:], b"")
