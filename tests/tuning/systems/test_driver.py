"""The way back as a state machine: whatever happens, a rollback restores or says what is left."""

import tempfile
from contextlib import suppress
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from tropism import Minimize, Real
from tropism.core.errors import UnavailableError
from tropism.tuning.problem.space import Space
from tropism.tuning.store.memory import MemoryStore
from tropism.tuning.systems import RefusedError, System, driver
from tropism.tuning.systems.keeping import JournalKeeper

SPACE = Space({"a": Real(0, 20), "b": Real(0, 20)}, None, {"m": Minimize()})
VALUES = st.integers(0, 40).map(lambda half: half / 2)


class KilledError(BaseException):
    pass


class Machine(System):
    """Rounds what it is given, and may fail or kill its caller between any two knobs."""

    def __init__(self):
        self.values, self.fault, self.is_down = {"a": 4, "b": 7}, None, False

    def read(self):
        if self.is_down:
            raise UnavailableError("down")
        return dict(self.values)

    def apply(self, setting):
        self.read()
        kind, after = self.fault or (None, 9)
        self.fault = None
        for name in list(setting)[:after]:
            self.values[name] = round(setting[name])
        if kind:
            raise kind("fault")


class Runs(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.landing, driver.LANDING_SECONDS = driver.LANDING_SECONDS, 0
        self.folder = tempfile.TemporaryDirectory()
        self.path, self.store, self.machine = (
            Path(self.folder.name, "journal.json"),
            MemoryStore(),
            Machine(),
        )
        self.driver, self.owed, self.outsider = None, dict(self.machine.values), 100

    def teardown(self):
        driver.LANDING_SECONDS = self.landing
        self.folder.cleanup()

    def attach(self):
        return driver.Driver(self.machine, SPACE, JournalKeeper(self.path, self.store, None))

    def attempt(self, action):
        try:
            with suppress(UnavailableError):
                action()
        except KilledError:
            self.driver = None

    @precondition(lambda self: self.driver is None)
    @rule()
    def start(self):
        def start():
            attached = self.attach()
            attached.start()
            self.driver = attached

        self.attempt(start)

    @precondition(lambda self: self.driver)
    @rule(a=VALUES, b=VALUES, is_trial=st.booleans())
    def write(self, a, b, is_trial):
        self.attempt(
            lambda: self.driver.write({"a": a, "b": b}, self.driver.in_force if is_trial else None)
        )

    @rule(kind=st.sampled_from([KilledError, RefusedError]), after=st.integers(0, 2))
    def plan_a_fault(self, kind, after):
        self.machine.fault = kind, after

    @rule()
    def go_down_or_come_up(self):
        self.machine.is_down = not self.machine.is_down

    @rule(in_a_new_container=st.booleans())
    def kill(self, in_a_new_container):
        self.driver = None
        if in_a_new_container:
            self.path.unlink(missing_ok=True)

    @precondition(lambda self: self.driver and not self.driver.in_doubt)
    @rule(name=st.sampled_from("ab"))
    def someone_else_sets_a_knob(self, name):
        self.outsider += 1
        self.machine.values[name] = self.owed[name] = self.outsider
        self.machine.is_down = False
        self.driver.look()

    @precondition(lambda self: self.driver)
    @rule(restores=st.booleans())
    def stop(self, restores):
        def stop():
            if restores:
                self.driver.put_back(self.driver.starting_values)
            self.driver.finish()

        self.attempt(stop)
        self.driver = None

    @precondition(lambda self: self.driver is None)
    @rule()
    def roll_back(self):
        is_healthy = not self.machine.is_down and not self.machine.fault
        try:
            attached = self.attach()
            left = attached.roll_back()
            attached.finish()
        except (UnavailableError, KilledError):
            assert not is_healthy
        else:
            assert (self.machine.values, left) == (self.owed, {})


TestRuns = Runs.TestCase
TestRuns.settings = settings(max_examples=150, stateful_step_count=25)
