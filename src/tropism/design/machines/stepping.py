"""The one interpreter of all networks: kernels that take steps through integer tables.

Registers hold the slots of the state (first each machine's control state), then the event and the
inputs, then constants and partial results. The kernels allocate nothing, so they are compiled
without reference counts.
"""

from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from tropism.core.compiled import kernel

Integers = NDArray[np.int64]

MAX_ROUNDS = 10_000_000
"""In one tick."""

# An instruction is (operation, result or jump, left, right).
EQUAL, UNLESS, IF, MOVE, ASK, ADD, SUBTRACT, UNEQUAL, LESS, AT_MOST = range(10)
MULTIPLY, DIVIDE, MODULO, LEAST, GREATEST, ABSOLUTE = range(10, 16)
# Columns of `fields`, `formulas`, `transitions` and `writes`.
LOW, HIGH, WORD, SHIFT, MASK = range(5)
START, END, RESULT = range(3)
MACHINE, TARGET, EVENT, FIRST_WRITE, LAST_WRITE = range(3, 8)
USES, CHANGES = 8, 9
"""Bits for the slots that a transition reads or writes, and writes. Slots may share a bit."""
SLOT = 3
# Events; those of the network count from 1.
NO_EVENT, TICK = 0, -1
# What a step did.
IDLE, OUT_OF_RANGE, CONFLICT, UNSTABLE, ENDLESS = 1, 2, 4, 8, 16
BROKEN = OUT_OF_RANGE | CONFLICT | UNSTABLE | ENDLESS
# Columns of a row of `expand`, after the packed state.
FIRED, FLAGS, CHOICES = range(3)
# Entries of `Work.culprits`. The slot is -1 for a division by zero.
RANGE_TRANSITION, RANGE_SLOT, RANGE_VALUE, CONFLICT_SLOT = range(4)
NONE_STAGED = cast(int, np.int64(0))
ANY = cast(int, np.int64(-1))
"""Numba would compile a kernel once more for a literal 0 or -1."""


class Tables(NamedTuple):
    """A network. Machine m in state s has the transitions from `outgoing[outgoing[m] + s]`."""

    code: Integers
    fields: Integers
    outgoing: Integers
    transitions: Integers
    writes: Integers
    machines: int
    slots: int
    words: int
    interleaved: bool


class Work(NamedTuple):
    """Registers, and scratch space.

    `asked` counts, then lists, the inputs that a step has read. `staged` rows are the slot and
    value of a write yet to land, and where in `staged` a slot may be found. `kept` is two states.
    `culprits` tells of the last write that broke a rule.
    """

    registers: Integers
    asked: Integers
    staged: Integers
    kept: Integers
    culprits: Integers


@kernel(_nrt=False, forceinline=True)
def _ask(asked: Integers, register: int) -> None:
    for at in range(1, asked[0] + 1):
        if asked[at] == register:
            return
    asked[0] += 1
    asked[asked[0]] = register


@kernel(_nrt=False, forceinline=True)
def evaluate(code: Integers, values: Integers, asked: Integers, at: int, end: int) -> bool:
    """Carry out a stretch of code. False if it divides by zero."""
    while at < end:
        row = np.uint64(at)  # unsigned indices spare the test for counting from the end
        operation, out = code[row, 0], code[row, 1]
        left, right = values[np.uint64(code[row, 2])], values[np.uint64(code[row, 3])]
        at += 1
        if operation == EQUAL:
            values[np.uint64(out)] = left == right
        elif operation in (UNLESS, IF):
            if (left != 0) == (operation == IF):
                at = out
        elif operation == MOVE:
            values[out] = left
        elif operation == ASK:
            _ask(asked, out)
        elif operation == ADD:
            values[out] = left + right
        elif operation == SUBTRACT:
            values[out] = left - right
        elif operation == UNEQUAL:
            values[out] = left != right
        elif operation == LESS:
            values[out] = left < right
        elif operation == AT_MOST:
            values[out] = left <= right
        elif operation == MULTIPLY:
            values[out] = left * right
        elif operation == LEAST:
            values[out] = left if left < right else right
        elif operation == GREATEST:
            values[out] = left if left > right else right
        elif operation == ABSOLUTE:
            values[out] = left if left > 0 else -left
        elif right == 0:
            return False
        else:
            values[out] = left // right if operation == DIVIDE else left % right
    return True


@kernel(_nrt=False, forceinline=True)
def _out_of_range(culprits: Integers, fired: int, slot: int, value: int) -> int:
    culprits[RANGE_TRANSITION], culprits[RANGE_SLOT], culprits[RANGE_VALUE] = fired, slot, value
    return OUT_OF_RANGE


@kernel(_nrt=False, forceinline=True)
def _guard(tables: Tables, work: Work, fired: int) -> int:
    """0 if a transition's guard is true; else IDLE, or OUT_OF_RANGE if it has no value."""
    rows, row = tables.transitions, np.uint64(fired)
    if not evaluate(tables.code, work.registers, work.asked, rows[row, START], rows[row, END]):
        return _out_of_range(work.culprits, fired, -1, 0)
    return 0 if work.registers[np.uint64(rows[row, RESULT])] else IDLE


@kernel(_nrt=False, forceinline=True)
def _stage(tables: Tables, work: Work, fired: int, count: int) -> tuple[int, int]:
    """Add a transition's writes to the `count` staged; give the new count and what broke."""
    writes, staged, flags = tables.writes, work.staged, 0
    for each in range(
        tables.transitions[fired, FIRST_WRITE], tables.transitions[fired, LAST_WRITE]
    ):
        row = np.uint64(each)
        if not evaluate(
            tables.code, work.registers, work.asked, writes[row, START], writes[row, END]
        ):
            flags |= _out_of_range(work.culprits, fired, -1, 0)
            continue
        slot, value = np.uint64(writes[row, SLOT]), work.registers[np.uint64(writes[row, RESULT])]
        if value < tables.fields[slot, LOW] or value > tables.fields[slot, HIGH]:
            flags |= _out_of_range(work.culprits, fired, writes[row, SLOT], value)
        at = staged[slot, 2]
        if at < count and staged[at, 0] == writes[row, SLOT]:
            if staged[at, 1] != value:
                flags |= CONFLICT
                work.culprits[CONFLICT_SLOT] = slot
        else:
            staged[count, 0], staged[count, 1], staged[slot, 2] = slot, value, count
            count += 1
    staged[count, 0] = tables.transitions[fired, MACHINE]
    staged[count, 1] = tables.transitions[fired, TARGET]
    return count + 1, flags


@kernel(_nrt=False)
def _tick(tables: Tables, work: Work) -> int:
    """Rounds until nothing is enabled. A broken tick leaves the registers half way."""
    values, outgoing, kept = work.registers, tables.outgoing, work.kept
    for done in range(MAX_ROUNDS):
        count = flags = 0
        for machine in range(tables.machines):
            at = outgoing[machine] + values[machine]
            for fired in range(outgoing[at], outgoing[at + 1]):
                event = tables.transitions[fired, EVENT]
                if event != NO_EVENT and done:
                    continue
                if event > 0:
                    _ask(work.asked, tables.slots)
                    if event != values[tables.slots]:
                        continue
                broke = _guard(tables, work, fired)
                if broke == 0:
                    count, broke = _stage(tables, work, fired, count)
                if broke != IDLE:
                    flags |= broke
                    break
        if flags or not count:
            return flags if flags or done else IDLE
        for at in range(count):
            values[work.staged[at, 0]] = work.staged[at, 1]
        if done:  # Brent's search for a cycle: compare with the state at the last power of two
            same = done > 1
            for slot in range(tables.slots):
                same &= kept[1, slot] == values[slot]
                if done & (done - 1) == 0:
                    kept[1, slot] = values[slot]
            if same:
                return UNSTABLE
    return ENDLESS


@kernel(_nrt=False, forceinline=True)
def _next_choice(fields: Integers, values: Integers, asked: Integers) -> bool:
    """Count through the values of the inputs that were read; the others cannot matter."""
    while asked[0]:
        register = asked[asked[0]]
        if values[register] < fields[register, HIGH]:
            values[register] += 1
            return True
        values[register] = fields[register, LOW]
        asked[0] -= 1
    return False


@kernel(_nrt=False, forceinline=True)
def unpack(fields: Integers, slots: int, states: Integers, row: int, values: Integers) -> None:
    """Put a packed state in the registers."""
    for slot in range(slots):
        word = states[np.uint64(row), np.uint64(fields[slot, WORD])]
        values[slot] = (word >> fields[slot, SHIFT] & fields[slot, MASK]) + fields[slot, LOW]


@kernel(_nrt=False, forceinline=True)
def _pack(fields: Integers, slot: int, value: int, out: Integers, row: int) -> None:
    field, at = np.uint64(slot), (np.uint64(row), np.uint64(fields[slot, WORD]))
    cleared = out[at] & ~(fields[field, MASK] << fields[field, SHIFT])
    out[at] = cleared | (value - fields[field, LOW]) << fields[field, SHIFT]


@kernel(_nrt=False, forceinline=True)
def _begin_row(
    tables: Tables, work: Work, states: Integers, state: int, out: Integers, row: int
) -> None:
    for word in range(tables.words):
        out[np.uint64(row), word] = states[np.uint64(state), word]
    for choice in range(len(tables.fields) - tables.slots):
        out[np.uint64(row), tables.words + CHOICES + choice] = work.registers[tables.slots + choice]


@kernel(_nrt=False, forceinline=True)
def _commute(transitions: Integers, first: int, second: int) -> bool:
    one, other = np.uint64(first), np.uint64(second)
    clash = transitions[one, USES] & transitions[other, CHANGES]
    return not clash | transitions[one, CHANGES] & transitions[other, USES]


@kernel(_nrt=False)
def expand(
    tables: Tables, work: Work, states: Integers, state: int, cause: int, only: int, out: Integers
) -> int:
    """Write a row of `out` for each step from a state, and count them; -1 if they do not fit.

    If a breadth-first search found the state by the transition `cause`, an earlier transition that
    commutes with it leads only where the two have led in the other order. It is left out, unless it
    is needed to show that the state is no deadlock. Unless `only` is -1, that machine alone moves.
    """
    fields, values, words, rows = tables.fields, work.registers, tables.words, 0
    work.asked[0] = 0
    for register in range(tables.slots, len(fields)):
        values[register] = fields[register, LOW]
    while not tables.interleaved:
        if rows == len(out):
            return -1
        unpack(fields, tables.slots, states, state, values)
        out[rows, words + FIRED], out[rows, words + FLAGS] = -1, _tick(tables, work)
        _begin_row(tables, work, states, state, out, rows)
        for slot in range(tables.slots):
            _pack(fields, slot, values[slot], out, rows)
        rows += 1
        if out[rows - 1, words + FLAGS] == ENDLESS or not _next_choice(fields, values, work.asked):
            return rows
    unpack(fields, tables.slots, states, state, values)
    for machine in range(max(only, 0), tables.machines if only < 0 else only + 1):
        at = tables.outgoing[machine] + values[machine]
        for fired in range(tables.outgoing[at], tables.outgoing[at + 1]):
            if rows and fired < cause and _commute(tables.transitions, fired, cause):
                continue
            for tried in range(len(out) + 1):
                if rows == len(out) or tried == len(out):
                    return -1
                flags = _guard(tables, work, fired)
                if flags != IDLE:
                    _begin_row(tables, work, states, state, out, rows)
                    if flags == 0:
                        count, flags = _stage(tables, work, fired, NONE_STAGED)
                        for each in range(count):
                            _pack(fields, work.staged[each, 0], work.staged[each, 1], out, rows)
                    out[rows, words + FIRED], out[rows, words + FLAGS] = fired, flags
                    rows += 1
                if not _next_choice(fields, values, work.asked):
                    break
    return rows


@kernel(_nrt=False)
def _fire_one(tables: Tables, work: Work, wanted: int, chance: NDArray[np.uint64]) -> int:
    """Fire the transition numbered `wanted` if enabled or, if that is -1, any enabled one."""
    values, enabled, chosen, flags = work.registers, 0, -1, IDLE
    for machine in range(tables.machines):
        at = tables.outgoing[machine] + values[machine]
        for fired in range(tables.outgoing[at], tables.outgoing[at + 1]):
            event = tables.transitions[fired, EVENT]
            if (event > 0 and event != values[tables.slots]) or (wanted >= 0 and wanted != fired):
                continue
            broke = _guard(tables, work, fired)
            if broke != IDLE:
                enabled += 1
                chance[0] = chance[0] * np.uint64(6364136223846793005) + np.uint64(1)  # Knuth's
                if (chance[0] >> np.uint64(32)) * np.uint64(enabled) >> np.uint64(32) == 0:
                    chosen, flags = fired, broke
    work.culprits[RANGE_TRANSITION] = chosen
    if flags == 0:
        count, flags = _stage(tables, work, chosen, NONE_STAGED)
        for at in range(count):
            values[work.staged[at, 0]] = work.staged[at, 1]
    return flags


@kernel(_nrt=False)
def play(
    tables: Tables, work: Work, script: Integers, chance: NDArray[np.uint64]
) -> tuple[int, int]:
    """Take a step for each row: event, then perhaps transition, then perhaps all the inputs.

    Gives the steps taken and, if they are not all, the flags of the one that was not.
    """
    values, slots, width = work.registers, tables.slots, script.shape[1]
    for row in range(len(script)):
        values[slots], wanted = script[row, 0], script[row, 1] if width > 1 else -1
        for column in range(2, width):
            values[slots + column - 1] = script[row, column]
        for slot in range(slots):
            work.kept[0, slot] = values[slot]
        work.asked[0] = 0
        flags = (
            _fire_one(tables, work, wanted, chance) if tables.interleaved else _tick(tables, work)
        )
        if flags & BROKEN or (flags and wanted >= 0):
            for slot in range(slots):
                values[slot] = work.kept[0, slot]
            return row, flags
    return len(script), 0
