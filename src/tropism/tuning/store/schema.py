"""The tables of the present format. A change here needs a new file in `migrations/versions`.

Situations, settings, metrics and orders are JSON by name, in users' units, so that they outlast
edits to a tuner. Times are seconds since 1970.
"""

from sqlalchemy import BigInteger, Column, Double, Index, MetaData, Table, Text

FORMAT = "1"
VERSION_TABLE = "tropism_version"

metadata = MetaData()

tuners = Table(
    "tropism_tuners",
    metadata,
    Column("name", Text, primary_key=True),
    Column("serial", BigInteger, nullable=False),
    Column("steps", BigInteger, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("epoch", BigInteger, nullable=False),
    Column("mode", Text, nullable=False),
    Column("orders", Text, nullable=False),
)
decisions = Table(
    "tropism_decisions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("tuner", Text, nullable=False),
    Column("time", Double, nullable=False),
    Column("situation", Text, nullable=False),
    Column("setting", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("aside", Text),
)
measurements = Table(
    "tropism_measurements",
    metadata,
    Column("tuner", Text, primary_key=True),
    Column("serial", BigInteger, primary_key=True, autoincrement=False),
    Column("decision", Text, nullable=False),
    Column("time", Double, nullable=False),
    Column("situation", Text, nullable=False),
    Column("setting", Text, nullable=False),
    Column("metrics", Text),
    Column("reason", Text, nullable=False),
    Column("aside", Text),
    Index("tropism_measurements_decision", "tuner", "decision", unique=True),
)
events = Table(
    "tropism_events",
    metadata,
    Column("tuner", Text, primary_key=True),
    Column("revision", BigInteger, primary_key=True, autoincrement=False),
    Column("time", Double, nullable=False),
    Column("serial", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),
    Column("detail", Text, nullable=False),
)
checkpoints = Table(
    "tropism_checkpoints",
    metadata,
    Column("tuner", Text, primary_key=True),
    Column("learner", Text, primary_key=True),
    Column("epoch", BigInteger, nullable=False),
    Column("content", Text, nullable=False),
)
nodes = Table(
    "tropism_nodes",
    metadata,
    Column("tuner", Text, primary_key=True),
    Column("node", Text, primary_key=True),
    Column("alive_until", Double, nullable=False),
    Column("leased_until", Double, nullable=False),
    Column("waiting_since", Double),
)
