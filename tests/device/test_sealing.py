"""HPKE against RFC 9180's vector, and what a sealed report is bound to."""

import base64
import json
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from deniable.collector.opening import new_key, opened
from deniable.device.errors import InvalidValueError
from deniable.device.sealing import SEAL_BYTES, binding, check_public_key, key_schedule, seal

GIVEN = json.loads((Path(__file__).parents[1] / "fixtures/rfc9180.json").read_text())
RFC = {name: bytes.fromhex(text) for name, text in GIVEN.items() if name != "source"}


@pytest.mark.parametrize(("own", "peer"), [("skEm", "pkRm"), ("skRm", "enc")])
def test_both_sides_reproduce_the_rfcs_vector(own, peer):
    key = ec.derive_private_key(int.from_bytes(RFC[own]), ec.SECP256R1())
    cipher, nonce = key_schedule(key, RFC[peer], RFC["enc"] + RFC["pkRm"], RFC["info"])
    assert nonce == RFC["base_nonce"]
    assert cipher.encrypt(nonce, RFC["pt"], RFC["aad"]) == RFC["ct"]
    assert cipher.decrypt(nonce, RFC["ct"], RFC["aad"]) == RFC["pt"]


def test_a_report_opens_only_with_its_key_survey_unit_and_round():
    private, public = new_key()
    check_public_key(public)
    info = binding("f", "a", "2027-01")
    sealed = seal(public, info, b"\1")
    assert len(sealed) == 1 + SEAL_BYTES
    assert sealed[:65] != seal(public, info, b"\1")[:65]
    damaged = [sealed[:i] + bytes([sealed[i] ^ 1]) + sealed[i + 1 :] for i in range(len(sealed))]
    assert list(opened(private, info, [*damaged, sealed])) == [b"\1"]
    assert list(opened(new_key()[0], info, [sealed])) == []
    for moved in [("g", "a", "2027-01"), ("f", "b", "2027-01"), ("f", "a", None)]:
        assert list(opened(private, binding(*moved), [sealed])) == []


def test_a_key_that_is_no_point_is_refused():
    with pytest.raises(InvalidValueError, match="not a P-256 point"):
        check_public_key(base64.b64encode(bytes(65)).decode())
    with pytest.raises(InvalidValueError, match="not on the curve"):
        seal(base64.b64encode(b"\4" + bytes(64)).decode(), b"", b"\1")
