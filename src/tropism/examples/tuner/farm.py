"""A made-up render farm that keeps its state in farm.json: `observe`, `apply` or `read`."""

import json
import math
import random
import sys
from pathlib import Path

STATE = Path(__file__).with_name("farm.json")
state = json.loads(STATE.read_text()) if STATE.exists() else {"workers": 4, "minute": 0}

if sys.argv[1] == "read":
    print(json.dumps({"workers": state["workers"]}))
    sys.exit()
if sys.argv[1] == "apply":
    state["workers"] = json.load(sys.stdin)["workers"]
else:
    state["minute"] += 1
    load = 5 + 4 * math.sin(state["minute"] / 20)
    latency = (10 + 20 * (load / state["workers"]) ** 2) * random.gauss(1, 0.02)
    print(json.dumps({"load": load, "latency": latency, "cost": 4 + state["workers"]}))
STATE.with_suffix(".new").write_text(json.dumps(state))
STATE.with_suffix(".new").replace(STATE)
