"""The ledger's statements. Each takes the tuner's name as `who`."""

from typing import Any

from sqlalchemy import BigInteger, Table, bindparam, case, delete, func, insert, select, update
from sqlalchemy.dialects.postgresql import insert as upsert  # SQLite spells it alike

from tropism.tuning.records import Mode
from tropism.tuning.store.schema import checkpoints, decisions, events, measurements, tuners

BATCH = 16_384
WHO: Any = bindparam("who", "")


def given(name: str) -> Any:
    """A value that comes with each run of a statement."""
    return bindparam(name, None)


def row_of(table: Table) -> dict[str, Any]:
    """A value for each column, under the column's name."""
    return {c.name: WHO if c.name in ("tuner", "name") else given(c.name) for c in table.c}


_T, _D, _M, _E, _C = tuners.c, decisions.c, measurements.c, events.c, checkpoints.c
_HEAD = _T.serial, _T.steps, _T.revision, _T.epoch
_RECORD = _M.serial, _M.time, _M.situation, _M.setting, _M.metrics, _M.reason, _M.aside
_TUNER, _MINE = update(tuners).where(_T.name == WHO), _M.tuner == WHO
_COUNTS = _M.aside.is_(None) & _M.metrics.is_not(None)
_teaching = (_T.mode == Mode.TUNING.value) | (_T.mode == Mode.PINNED.value)

ENROL = upsert(tuners).values(row_of(tuners)).on_conflict_do_nothing()
HEAD = select(*_HEAD).where(_T.name == WHO)
ORDERS = select(_T.mode, _T.orders).where(_T.name == WHO)
LOCK = _TUNER.values(serial=_T.serial).returning(*_HEAD)
ORDER = _TUNER.values(mode=given("new_mode"), orders=given("new_orders"))
REVISE = _TUNER.values(revision=_T.revision + 1).returning(_T.revision, _T.serial)
COUNT_ONE = _TUNER.values(
    serial=_T.serial + 1,
    steps=_T.steps + case((_teaching, bindparam("counted", 0, BigInteger)), else_=0),
).returning(_T.mode, *_HEAD)
COUNT_MANY = _TUNER.values(
    serial=_T.serial + given("added"), steps=_T.steps + given("counted")
).returning(_T.serial)
NEW_EPOCH = _TUNER.values(
    epoch=_T.epoch + 1, steps=select(func.count()).where(_MINE, _COUNTS).scalar_subquery()
)

DECIDE = upsert(decisions).values(row_of(decisions)).on_conflict_do_nothing()
TAKE_DECISION = (
    delete(decisions)
    .where(_D.tuner == WHO, _D.id == given("key"))
    .returning(_D.situation, _D.setting, _D.reason, _D.aside)
)
LAST_DECISION = (
    select(_D.time, _D.situation, _D.setting, _D.reason)
    .where(_D.tuner == WHO)
    .order_by(_D.time.desc())
    .limit(1)
)
PRUNE = delete(decisions).where(_D.tuner == WHO, _D.time < given("before"))

MEASURE = insert(measurements).values(row_of(measurements))
MEASURED = select(_M.serial).where(_MINE, _M.decision == given("key"))
RECORDS = (
    select(*_RECORD)
    .where(_MINE, _M.serial > given("after"), _M.serial <= given("through"))
    .order_by(_M.serial)
    .limit(BATCH)
)
RECORD = select(*_RECORD).where(_MINE, _M.serial == given("key"))
_during = update(measurements).where(_MINE, _M.time.between(given("start"), given("end")))
EXCLUDE = _during.where(_M.aside.is_(None)).values(aside="excluded").returning(_M.serial)
INCLUDE = _during.where(_M.aside == "excluded").values(aside=None).returning(_M.serial)

LOG = insert(events).values(row_of(events))
EVENTS = (
    select(_E.time, _E.serial, _E.kind, _E.detail)
    .where(_E.tuner == WHO)
    .order_by(_E.revision.desc())
    .limit(bindparam("most", 0))
)
EVENT_COUNT = select(func.count()).where(_E.tuner == WHO, _E.kind == given("key"))

_saving = upsert(checkpoints).values(row_of(checkpoints))
SAVE = _saving.on_conflict_do_update(
    index_elements=[_C.tuner, _C.learner],
    set_={"epoch": _saving.excluded.epoch, "content": _saving.excluded.content},
)
SAVED = select(_C.content).where(
    _C.tuner == WHO, _C.learner == given("key"), _C.epoch == given("when")
)
