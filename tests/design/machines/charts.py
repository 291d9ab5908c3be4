"""Pieces of SCXML, and random charts with random runs to hold against their verdicts."""

from html import escape

from tropism.design.machines import Effort

ROOT = '<scxml xmlns="http://www.w3.org/2005/07/scxml" datamodel="{}">{}</scxml>'
NAMES = ["a", "a.x", "a.x.y", "a.z", "b", "b.7", "error", "error.sensor", "done.up", "zed", "t0"]
VALUES = [
    None,
    True,
    False,
    0,
    1,
    2,
    2.5,
    3,
    7,
    -4,
    "",
    "2",
    " 3",
    "on",
    "zz",
    [],
    [3],
    {},
    {"k": 1},
]
CONDITIONS = [
    "_event.name == 'a.x.y'",
    "_event.name !== 'a'",
    "'zed' === _event.name",
    "_event.name.endsWith('7')",
    "_event.data",
    "_event.data == 2",
    "_event.data && _event.data.v > 2 && _event.data.v < 3",
    "_event.data?.v === n",
    "_event.data?.v == 2 && _event.data.v !== 2",
    "_event.data?.v >= 3 && typeof _event.data.v == 'object'",
    "_event.data.v.k",
    "_event.data && !_event.data.w && _event.data.v === 'on'",
    "_event.data && _event.data.v * 2 === 14",
    "_event.data?.v?.length === 2",
    "(_event.data || {}).v === 7",
    "big()",
    "n === 1",
    "n === 2",
    "box.items.length === 2",
    "tick() === 3",
]
SCRIPT = """function big() { if (_event.data && _event.data.w > 5) return true; return false; }
    let box = {items: []};"""
COUNTERS = [
    "var c = 0; function tick() { return c = (c + 1) % 4; }",
    "var tick = (() => { let c = 0; return () => c = (c + 1) % 4; })();",
    "function tick() { return Math.c = ((Math.c || 0) + 1) % 4; }",
]
ACTIONS = [
    '<assign location="n" expr="(n + 1) % 3"/>',
    "<script>if (box.items.push(1) > 2) box = {items: []};</script>",
    '<cancel sendid="p"/><send id="p" event="t0" delay="3s"/>',
    '<cancel sendid="q"/><send id="q" event="t1" delay="2s"/>',
    '<cancel sendid="r"/><send id="r" event="t2" delay="5s"/>',
    '<cancel sendid="p"/>',
    '<log expr="missing"/>',
]


def count(name):
    return f'<assign location="{name}" expr="{name} + 1"/>'


def data(*names):
    return "<datamodel>{}</datamodel>".format("".join(f'<data id="{n}" expr="0"/>' for n in names))


def random_chart(random, size=6):
    """The text of a chart with the states s0, s1 and so on."""
    conditions = random.sample(CONDITIONS, 3)

    def transition():
        event = random.choice(["a", "a.x", "b", "error.sensor", "*", "t0", "t0", "t1", "t1", "t2"])
        condition = random.choice(conditions) if event[0] != "t" and random.random() < 0.8 else ""
        if event == "*":
            condition = f"_event.type == 'external' && ({condition or 'true'})"
        actions = "".join(random.sample(ACTIONS, random.randint(0, 2))) if event != "*" else ""
        attributes = f'event="{event}" cond="{escape(condition)}"'
        return f'<transition {attributes} target="s{random.randrange(size)}">{actions}</transition>'

    states = (f'<state id="s{n}">{transition()}{transition()}</state>' for n in range(size))
    script = escape(SCRIPT + random.choice(COUNTERS))
    return ROOT.format("ecmascript", f"{data('n')}<script>{script}</script>{''.join(states)}")


def random_step(random, names):
    if random.random() < 0.2:
        return {}
    step = {"event": random.choice(names), "after": random.choice([0, 0, 0.5, 1, 2, 2.5, 3])}
    fields = {key: random.choice(VALUES) for key in "vw" if random.random() < 0.7}
    return step | random.choice([{}, {"data": random.choice(VALUES)}, *[{"inputs": fields}] * 3])


def contradictions(chart, random, runs, size=6):
    """Check which states a chart never enters. Count those proofs, and the runs that break one."""
    given = random.choice([None, ["a.*", "b"]])
    names = NAMES if given is None else ["a", "a.x", "a.x.y", "a.z", "b"]
    rules = {f"s{n}": {"always": f"not s{n}"} for n in range(size)}
    effort = Effort(steps_in_doubt=300)
    results = chart.check(rules, events=given, max_states=300, effort=effort)["results"]
    proved, wrong = {name for name in rules if results[name]["holds"]}, 0
    for name in rules:
        if results[name]["holds"] is False:
            session = chart.start()
            session.replay(results[name]["steps"])
            wrong += session.active != [name]
    for _ in range(runs if proved else 0):
        session = chart.start()
        for _ in range(40):
            session.replay([random_step(random, names)])
            wrong += session.active[0] in proved
    return len(proved), wrong
