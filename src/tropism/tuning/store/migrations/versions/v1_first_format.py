"""The first format."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Text

revision = "1"
down_revision = None


def _columns(keys: dict[str, Any], required: dict[str, Any], **optional: Any) -> list[Column[Any]]:
    return [
        *(Column(n, kind, primary_key=True, autoincrement=False) for n, kind in keys.items()),
        *(Column(name, kind, nullable=False) for name, kind in required.items()),
        *(Column(name, kind) for name, kind in optional.items()),
    ]


def upgrade() -> None:
    """Create the tables."""
    counts = dict.fromkeys(("serial", "steps", "revision", "epoch"), BigInteger)
    played = {"time": Double, "situation": Text, "setting": Text, "reason": Text}
    event = {"time": Double, "serial": BigInteger, "kind": Text, "detail": Text}
    leases = {"alive_until": Double, "leased_until": Double}
    tables = {
        "tuners": _columns({"name": Text}, {**counts, "mode": Text, "orders": Text}),
        "decisions": _columns({"id": Text}, {"tuner": Text, **played}, aside=Text),
        "measurements": _columns(
            {"tuner": Text, "serial": BigInteger},
            {"decision": Text, **played},
            metrics=Text,
            aside=Text,
        ),
        "events": _columns({"tuner": Text, "revision": BigInteger}, event),
        "checkpoints": _columns(
            {"tuner": Text, "learner": Text}, {"epoch": BigInteger, "content": Text}
        ),
        "nodes": _columns({"tuner": Text, "node": Text}, leases, waiting_since=Double),
    }
    for name, columns in tables.items():
        op.create_table(f"tropism_{name}", *columns)
    op.create_index(
        "tropism_measurements_decision", "tropism_measurements", ["tuner", "decision"], unique=True
    )
