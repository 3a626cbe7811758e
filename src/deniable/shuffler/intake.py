"""The collector's intake, for reports that cannot be read."""

from collections.abc import Iterable, Sequence
from hashlib import sha256

from sqlalchemy import Connection, insert, update

from deniable.collector import schema
from deniable.collector.catalog import StoredSurvey
from deniable.collector.errors import Refusal
from deniable.collector.intake import Intake, Receipt, found, inserting, items, lookup
from deniable.collector.submissions import ID_BYTES, Batch
from deniable.device.sealing import ENC_BYTES

_KNOWN = lookup(schema.encs, "id")
_REMEMBER = inserting(schema.encs, id="keys")


class SealedIntake(Intake):
    """A report that came twice would stand out in its pile, so every `enc` is taken once."""

    def __init__(
        self, connection: Connection, stored: StoredSurvey, batches: Sequence[Batch], now: float
    ) -> None:
        super().__init__(connection, stored, batches, now)
        self._unwritten: set[bytes] = set()

    @staticmethod
    def faults(stored: StoredSurvey, batches: Sequence[Batch]) -> list[Refusal | None]:
        unnamed = Refusal("invalid_request", "A sealed submission must name its round.")
        return [unnamed if stored.settings.rounds and None in b.rounds else None for b in batches]

    def admit(self, batch: Batch) -> Receipt:
        encs = self._encs(batch.edition, [batch.records[i] for i in self.fresh(batch).values()])
        if (
            len(set(encs)) < len(encs)
            or not self._unwritten.isdisjoint(encs)
            or found(self.connection, self.stored, _KNOWN, encs)
        ):
            raise Refusal("copied_report", "A sealed report here is a copy of another.")
        receipt = super().admit(batch)
        self._unwritten.update(encs)
        return receipt

    def count(self, round: int, edition: int, records: Sequence[bytes]) -> None:
        key, execute = self.stored.at(edition).key_of(round), self.connection.execute
        scope = {f"of_{name}": value for name, value in key.items()}
        execute(_REMEMBER, scope | items(keys=sorted(self._encs(edition, records))))
        more = schema.batches.c.submissions + len(records)
        growth = update(schema.batches).filter_by(**key, state="collecting")
        if not execute(growth.values(submissions=more)).rowcount:
            # After a release the key is taken, so this fails even if every other check did.
            row = insert(schema.batches).values(**key, state="collecting")
            execute(row.values(submissions=len(records)))

    def _encs(self, edition: int, records: Iterable[bytes]) -> list[bytes]:
        starts = [span.start for span in self.stored.at(edition).layout.spans.values()]
        return [
            sha256(record[start : start + ENC_BYTES]).digest()[:ID_BYTES]
            for record in records
            for start in starts
        ]
