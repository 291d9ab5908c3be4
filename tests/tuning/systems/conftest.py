import json

import pytest

ADAPTER = '''
import json, os, pathlib, threading, time

STATE = pathlib.Path(__file__).with_name("state.json")


def log(line):
    with STATE.with_suffix(".log").open("a") as lines:
        print(json.dumps(line), file=lines)


class Farm:
    """Latency is least at 12 workers. A test steers it through `state.json`."""

    readings = 0

    def read(self):
        state = json.loads(STATE.read_text())
        if state["workers"] > state.get("dead_above", 99):
            raise ConnectionError("no answer")
        return state

    def observe(self):
        state = self.read()
        if state["workers"] > state.get("silent_above", 99):
            raise ConnectionError("no answer")
        latency = 10 + (state["workers"] - 12) ** 2 / 4 + state["batch"] / 10
        self.readings += 1
        is_silent = self.readings in range(*state.get("silent", [0]))
        is_slow = self.readings in range(*state.get("slow", [0]))
        if is_silent or not self.readings % state.get("flaky_every", 10**9):
            raise ConnectionError("no answer")
        if state["workers"] > state.get("cliff_above", 99) or is_slow:
            latency *= 50
        load = 100 + state["workers"] if state.get("load_follows") else 1
        sent = 100 * time.monotonic()
        return {"load": load, "latency": latency, "errors": state["workers"], "sent": sent}

    def apply(self, setting):
        state = json.loads(STATE.read_text())
        log(setting)
        time.sleep(state.get("hangs", 0))
        if setting["workers"] > state.get("refuses_above", 99):
            raise RuntimeError("out of memory")
        state |= {name: value for name, value in setting.items() if name != state.get("stuck")}
        STATE.with_suffix(".new").write_text(json.dumps(state))
        if state.get("rounds_then_kills"):
            state |= {"batch": state["batch"] + 0.5, "rounds_then_kills": False}
            STATE.write_text(json.dumps(state))
            os.kill(os.getpid(), 9)
        if state.get("late"):
            threading.Timer(0.03, os.replace, (STATE.with_suffix(".new"), STATE)).start()
        else:
            os.replace(STATE.with_suffix(".new"), STATE)
'''
FILE = """situation = ["load"]
seed = 0
[system]
kind = "python"
adapter = "farm.py:Farm"
[knobs]
workers = { type = "integer", low = 1, high = 16, default = 4 }
batch = { type = "integer", low = 1, high = 40, default = 20 }
[metrics]
latency = "minimize"
"""


class Farm:
    """A system behind a user's adapter. It is found at 5 workers, which is not the default."""

    def __init__(self, folder):
        self.folder, self.file = folder, folder / "farm.toml"
        (folder / "farm.py").write_text(ADAPTER)
        (folder / "state.json").write_text('{"workers": 5, "batch": 30}')
        self.declare()

    def declare(self, top="every = 0", bottom=""):
        self.file.write_text(f"{top}\n{FILE}{bottom}\n")

    @property
    def state(self):
        return json.loads((self.folder / "state.json").read_text())

    @property
    def setting(self):
        return {name: self.state[name] for name in ("workers", "batch")}

    def set(self, **changes):
        (self.folder / "other.json").write_text(json.dumps(self.state | changes))
        (self.folder / "other.json").replace(self.folder / "state.json")

    @property
    def writes(self):
        log = self.folder / "state.log"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


@pytest.fixture
def farm(tmp_path):
    return Farm(tmp_path)


@pytest.fixture
def example(cli, tmp_path):
    """`example(name, {old: new})` writes a shipped example, with these ports in place."""

    def write(name, ports=None):
        for file in map(tmp_path.joinpath, cli("example", name, "--json").json["files"]):
            for old, new in (ports or {}).items():
                file.write_text(file.read_text().replace(str(old), str(new)))

    return write
