"""One replication of a system of systems, as a discrete-event simulation over arrays.

No generator has a state. A draw is a hash of the seed, the replication, a name, the number of a job
or stay, and its purpose, so a changed model meets the very same jobs.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tropism.core.compiled import kernel
from tropism.core.events import Heap, pop, push

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

WINDOWS = 10
ROUNDING = 1e-13
"""Of the clock: fixed times that add up to the deadline are on time, however the sum rounds."""

JOINED, RECOVERING, AWAY = range(3)
# Kinds of event, in the order that breaks a tie. A rank packs kind, name and job or stay number.
MEMBERSHIP, FINISH, DELIVERY, ARRIVAL = range(4)
KIND_SHIFT, NAME_SHIFT = 60, 40
# Purposes of a job's draws, which repeat for each of its steps.
GAP, SERVICE, BARRIER, DELAY, PURPOSES = range(5)
# Columns of `Floor.jobs`. NEXT chains a queue, or the free rows.
MISSION, NUMBER, STEP, NEXT, WINDOW, DISTURBED = range(6)
# Columns of `Floor.sites`. The joint queue's head and tail come first, then the own queue's.
FREE, STATE, STAYS, HEAD, TAIL = 0, 1, 2, 3, 5
# Columns of `Tally.counts`, whose rows are the windows, the disturbed jobs, then the missions.
ARRIVED, ON_TIME, LOST = range(3)
FIRST_MISSION = WINDOWS + 1
DONE, NEEDS_ROWS, CUT_SHORT = range(3)


class Tables(NamedTuple):
    """A model. A time is a row of `Law.terms`; mission m has the steps from `first_steps[m]`."""

    mission_keys: NDArray[np.uint64]
    rates: Floats
    deadlines: Floats
    own: Integers
    first_steps: Integers
    sites: Integers
    times: Floats
    crossings: Integers
    barriers: Floats
    delays: Floats
    subsystem_keys: NDArray[np.uint64]
    servers: Integers
    autonomy: Floats
    stays: Floats
    warmup: float
    horizon: float
    end: float
    pace: float


class Floor(NamedTuple):
    """A replication under way. A row of `jobs`, `arrivals` and `keys` is a job in the system."""

    heap: Heap
    jobs: NDArray[np.int32]
    arrivals: Floats
    keys: NDArray[np.uint64]
    sites: Integers


class Tally(NamedTuple):
    """What became of the counted jobs, and the time that each subsystem's servers worked."""

    counts: Integers
    worked: Floats


@kernel(_nrt=False, forceinline=True)
def _mix(key: np.uint64, number: int) -> np.uint64:
    """Output `number` of SplitMix64 (Steele et al., 2014), started from `key`."""
    bits = key + (np.uint64(number) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


@kernel(_nrt=False, forceinline=True)
def _uniform(key: np.uint64, purpose: int) -> float:
    return float(_mix(key, purpose) >> np.uint64(11)) * 2.0**-53


@kernel(_nrt=False, forceinline=True)
def _time(laws: Floats, row: int, chance: float) -> float:
    time: float = laws[row, 0] + laws[row, 1] * chance
    return time - laws[row, 2] * np.log(1 - chance) if laws[row, 2] else time


@kernel(_nrt=False, forceinline=True)
def _purpose(tables: Tables, floor: Floor, job: int, purpose: int) -> int:
    step = floor.jobs[job, STEP] - tables.first_steps[floor.jobs[job, MISSION]]
    return int(step * PURPOSES + purpose)


@kernel(_nrt=False, forceinline=True)
def _schedule(floor: Floor, time: float, kind: int, job: int) -> None:
    rank = kind << KIND_SHIFT | floor.jobs[job, MISSION] << NAME_SHIFT | floor.jobs[job, NUMBER]
    push(floor.heap, time, rank, job)


@kernel(_nrt=False, forceinline=True)
def _expect(
    tables: Tables, floor: Floor, replication: int, now: float, job: int, mission: int, number: int
) -> None:
    """Make row `job` the next job of a mission, and schedule its arrival."""
    key = floor.keys[job] = _mix(_mix(tables.mission_keys[mission], replication), number)
    floor.jobs[job, MISSION], floor.jobs[job, NUMBER] = mission, number
    floor.jobs[job, STEP] = tables.first_steps[mission]
    floor.arrivals[job] = now - np.log(1 - _uniform(key, GAP)) / tables.rates[mission]
    _schedule(floor, floor.arrivals[job], ARRIVAL, job)


@kernel(_nrt=False)
def _move_on(tables: Tables, floor: Floor, replication: int, now: float, site: int) -> None:
    """Begin a member's next stay that takes any time."""
    stream, length, stay = _mix(tables.subsystem_keys[site], replication), 0.0, 0
    while length == 0:
        stay = floor.sites[site, STAYS]
        length = _time(tables.stays[site], stay % 3, _uniform(stream, stay))
        floor.sites[site, STATE], floor.sites[site, STAYS] = stay % 3, stay + 1
    push(floor.heap, now + length, MEMBERSHIP << KIND_SHIFT | site << NAME_SHIFT | stay, site)


@kernel(_nrt=False, forceinline=True)
def _count(floor: Floor, counts: Integers, own: int, job: int, column: int) -> None:
    if floor.jobs[job, WINDOW] >= 0:
        counts[floor.jobs[job, WINDOW], column] += 1 - own
        counts[WINDOWS, column] += floor.jobs[job, DISTURBED]
        counts[FIRST_MISSION + floor.jobs[job, MISSION], column] += 1


@kernel(_nrt=False, forceinline=True)
def _enqueue(floor: Floor, site: int, own: int, job: int) -> None:
    if floor.sites[site, HEAD + own] < 0:
        floor.sites[site, HEAD + own] = job
    else:
        floor.jobs[floor.sites[site, TAIL + own], NEXT] = job
    floor.sites[site, TAIL + own], floor.jobs[job, NEXT] = job, -1


@kernel(_nrt=False, forceinline=True)
def _start_work(tables: Tables, floor: Floor, worked: Floats, now: float, site: int) -> None:
    sites = floor.sites
    while sites[site, FREE] and sites[site, STATE] != RECOVERING:
        joint = sites[site, HEAD] if sites[site, STATE] == JOINED else -1
        job, own = sites[site, HEAD + 1], 1
        if joint >= 0 and job >= 0:  # two steps contend only once, so together they key the draw
            rival = _mix(floor.keys[joint], _purpose(tables, floor, joint, SERVICE))
            contest = _uniform(rival ^ floor.keys[job], _purpose(tables, floor, job, SERVICE))
            own = 1 if contest < tables.autonomy[site] else 0
        if job < 0 or not own:
            job, own = joint, 0
        if job < 0:
            return
        sites[site, HEAD + own] = floor.jobs[job, NEXT]
        sites[site, FREE] -= 1
        chance = _uniform(floor.keys[job], _purpose(tables, floor, job, SERVICE))
        done = now + _time(tables.times, floor.jobs[job, STEP], chance)
        worked[site] += max(min(done, tables.horizon) - max(now, tables.warmup), 0.0)
        _schedule(floor, done, FINISH, job)


@kernel(_nrt=False, forceinline=True)
def _pass_on(tables: Tables, floor: Floor, counts: Integers, now: float, job: int) -> bool:
    """Send a job on after a step. False if it leaves the system, done or lost."""
    mission, step, key = floor.jobs[job, MISSION], floor.jobs[job, STEP], floor.keys[job]
    own, link = tables.own[mission], tables.crossings[step]
    if step + 1 == tables.first_steps[mission + 1]:
        if now - floor.arrivals[job] <= tables.deadlines[mission] + ROUNDING * now:
            _count(floor, counts, own, job, ON_TIME)
        return False
    if link < 0:
        _enqueue(floor, tables.sites[step], own, job)
    else:
        passing = 1.0
        for barrier in range(3):
            passing *= 1 - tables.barriers[link, barrier]
        if _uniform(key, _purpose(tables, floor, job, BARRIER)) >= passing:
            _count(floor, counts, own, job, LOST)
            return False
        delay = _time(tables.delays, link, _uniform(key, _purpose(tables, floor, job, DELAY)))
        _schedule(floor, now + delay, DELIVERY, job)
    floor.jobs[job, STEP] += 1
    return True


@kernel(_nrt=False)
def replicate(tables: Tables, floor: Floor, replication: int, until: float, tally: Tally) -> int:
    """Add a replication to an empty tally, going no further than `until`, and say how it ended."""
    jobs, sites, used, spare, absent, undecided = floor.jobs, floor.sites, 0, -1, 0, 0
    floor.heap.size[0] = 0
    for site in range(len(sites)):
        sites[site, FREE], sites[site, STATE], sites[site, STAYS] = tables.servers[site], JOINED, 0
        sites[site, HEAD] = sites[site, HEAD + 1] = -1
        joined = tables.stays[site, JOINED]
        if joined[0] or joined[1] or joined[2]:
            _move_on(tables, floor, replication, 0.0, site)
            absent += sites[site, STATE] != JOINED
    for mission in range(len(tables.rates)):
        if tables.rates[mission]:
            _expect(tables, floor, replication, 0.0, used, mission, 0)
            used += 1
    while True:
        now, rank, job = pop(floor.heap)
        if now > tables.end or (now > tables.horizon and not undecided):
            return DONE
        if now > until:
            return CUT_SHORT
        kind = rank >> KIND_SHIFT
        if kind == MEMBERSHIP:
            site = job
            absent -= sites[site, STATE] != JOINED
            _move_on(tables, floor, replication, now, site)
            absent += sites[site, STATE] != JOINED
        else:
            site, mission = tables.sites[jobs[job, STEP]], jobs[job, MISSION]
            if kind != FINISH:
                _enqueue(floor, site, tables.own[mission], job)
            else:
                sites[site, FREE] += 1
                if not _pass_on(tables, floor, tally.counts, now, job):
                    jobs[job, NEXT], spare = spare, job
                    undecided -= jobs[job, WINDOW] >= 0
            if kind == ARRIVAL:
                part = (now - tables.warmup) / (tables.horizon - tables.warmup)
                jobs[job, WINDOW] = int(part * WINDOWS) if 0 <= part < 1 else -1
                jobs[job, DISTURBED] = absent > 0
                undecided += jobs[job, WINDOW] >= 0
                _count(floor, tally.counts, tables.own[mission], job, ARRIVED)
                if spare >= 0:
                    row, spare = spare, jobs[spare, NEXT]
                elif used < len(jobs):
                    row, used = used, used + 1
                else:
                    return NEEDS_ROWS
                _expect(tables, floor, replication, now, row, mission, jobs[job, NUMBER] + 1)
        _start_work(tables, floor, tally.worked, now, site)
