"""What an operator does to the system of a tuner file: take it over, try it dry, roll it back."""

import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tropism.core.errors import InputError, UnavailableError
from tropism.tuning.systems.driver import Driver
from tropism.tuning.systems.file import TunerFile
from tropism.tuning.systems.journal import Journal, exclusive, lock_path
from tropism.tuning.systems.meter import Meter
from tropism.tuning.systems.protocol import BusyError, NoReadingError, same

if TYPE_CHECKING:
    from tropism.tuning.tuner import Tuner

HANDOVER_SECONDS, POLL_SECONDS = 10.0, 0.05

log = logging.getLogger("tropism")


@contextmanager
def attached(file: TunerFile, *, locked: bool = True) -> Iterator[tuple[Driver, Meter]]:
    """The file's system, checked and kept from other runs. Nothing is changed yet."""
    if (section := file.system) is None:
        raise InputError("the tuner file has no [system]; add one, or use `tropism serve`")
    with ExitStack() as stack:
        with file.field("system"):
            system = stack.enter_context(closing(section.built(file.folder)))
            probe = section.probe(file.folder)
            key = section.lock_key(file.folder)
        locks = [file.journal_path.with_suffix(".lock"), *([lock_path(key)] if key else [])]
        for path in locks if locked else ():
            stack.enter_context(exclusive(path, f'the system of "{file.tuner_name}"'))
        system.prepare(file.space.knobs)
        if locked:
            system.lock()
        with file.field("prometheus"):
            source = file.prometheus.built() if file.prometheus else None
        window = file.every - file.settle
        if source:
            source.check_windows(set(file.metrics), window)
        meter = Meter(
            system, probe.reply if probe else None, source, file.counters, file.derived, window
        )
        yield Driver(system, file.space, file.journal_path), stack.enter_context(closing(meter))


def take_over(file: TunerFile, driver: Driver, **options: Any) -> "Tuner":
    """Record the starting values, and give the tuner, whose baseline they are."""
    driver.start()
    for name, nearest in file.playable(driver.in_force).items():
        if not same(nearest, driver.in_force[name]):
            log.warning(
                'knob "%s" is %s, outside what the file allows; tuning starts from %s',
                *(name, driver.in_force[name], nearest),
            )
    try:
        return file.tuner(**options)
    except BaseException:
        driver.finish()
        raise


def dry_run(file: TunerFile, turns: Iterable[object]) -> Iterator[dict[str, Any]]:
    """For each turn, the situation and the changes that would be made. None is."""
    store = file.store_address()
    options = {} if "://" in store or Path(store).exists() else {"store": None}
    with attached(file, locked=False) as (driver, meter):
        driver.adopt()
        found = {name: each.value for name, each in driver.journal.original.items()}
        with file.onlooker(baseline=file.playable(found), **options) as tuner:
            inputs = file.space.inputs
            for turn, _ in enumerate(turns):
                with suppress(NoReadingError):
                    meter.mark(inputs)
                time.sleep(file.every if turn or meter.has_counters(inputs) else 0)
                try:
                    situation = meter.read(inputs, fresh=False)
                except NoReadingError as error:
                    log.warning("no reading: %s", error)
                    continue
                best = tuner.preview(situation)
                changes = {
                    name: {"from": driver.in_force[name], "to": value}
                    for name, value in best.setting.items()
                    if not same(driver.in_force[name], value)
                }
                yield {
                    "situation": situation,
                    "setting": best.setting,
                    "changes": changes,
                    "reason": best.reason,
                }


def roll_back(file: TunerFile) -> dict[str, Any]:
    """Pause the tuner, put back what the system had before the first step, and give that.

    A run that drives the system does it; with none, it is done here, even if the store is away.
    """
    away = None
    try:
        with file.controls() as controls:
            controls.rollback()
    except UnavailableError as error:
        away = error
    setting = file.original() if file.system is None else _restore(file)
    if away:
        raise UnavailableError(f"the system is put back, but the tuner is not paused: {away}")
    return setting


def _restore(file: TunerFile) -> dict[str, Any]:
    assert file.system is not None
    deadline = time.monotonic() + file.system.timeout + HANDOVER_SECONDS
    while True:
        try:
            with attached(file) as (driver, _):
                if not driver.journal.written:
                    return driver.in_force
                driver.adopt()
                driver.roll_back()
                driver.finish()
                return driver.in_force
        except BusyError:
            journal = Journal.read(file.journal_path)
            if journal and not journal.running:
                return journal.written[0]
            if journal is None or time.monotonic() > deadline:
                raise
        time.sleep(POLL_SECONDS)
