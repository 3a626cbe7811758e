"""The curator's token and the invitation codes. The database holds only their hashes."""

import hashlib
import hmac
import secrets

from sqlalchemy import Connection, delete, func, insert, select

from deniable.collector import schema
from deniable.collector.catalog import StoredSurvey
from deniable.collector.errors import Refusal

_TOKEN = schema.secrets.c.name == "token"


def hashed(secret: str) -> bytes:
    """A fast hash is enough: whatever is stored was drawn at random from 128 bits or more."""
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def settle_token(connection: Connection, given: str | None) -> tuple[bytes, str | None]:
    """The hash of the token in force, and the token itself if it was made just now.

    A given token also retires the generated one, which may have been lost or leaked.
    """
    if given:
        connection.execute(delete(schema.secrets).where(_TOKEN))
        return hashed(given), None
    if stored := connection.scalar(select(schema.secrets.c.hash).where(_TOKEN)):
        return stored, None
    token = secrets.token_hex(20)
    connection.execute(insert(schema.secrets).values(name="token", hash=hashed(token)))
    return hashed(token), token


def require_token(token: str, expected_hash: bytes) -> None:
    if not hmac.compare_digest(hashed(token), expected_hash):
        raise Refusal(
            "unauthorized", "This needs the curator's token. Send Authorization: Bearer TOKEN."
        )


def invite(connection: Connection, stored: StoredSurvey, count: int) -> list[str]:
    """New invitation codes."""
    if not stored.settings.invitations:
        raise Refusal(
            "no_invitations",
            "Anyone may answer this survey. Add invitations = true to its file and restart.",
        )
    if stored.is_closed(connection, lock=True):
        raise Refusal("survey_closed", "This survey is closed, so an invitation would not work.")
    codes = [secrets.token_hex(16) for _ in range(count)]
    rows = [{"survey": stored.number, "hash": digest} for digest in sorted(map(hashed, codes))]
    connection.execute(insert(schema.invitations), rows)
    return codes


def invitations_made(connection: Connection, stored: StoredSurvey) -> int:
    query = select(func.count()).where(schema.invitations.c.survey == stored.number)
    return connection.execute(query).scalar_one()


def invitations_used(connection: Connection, stored: StoredSurvey, round: int) -> int:
    """In one round, where each use is one respondent, so it says no more than their number.

    A count for one batch, or of the codes used in any round, would narrow down who has answered.
    """
    used = schema.redemptions.c
    query = select(func.count()).where(used.survey == stored.number, used.round == round)
    return connection.execute(query).scalar_one()
