"""Networks for tests and benchmarks: philosophers, a ring, and random ones."""


def philosophers(count):
    def machine(left, right):
        moves = [
            {"from": "thinking", "to": "hungry", "when": f"not {left}", "do": {left: True}},
            {"from": "hungry", "to": "eating", "when": f"not {right}", "do": {right: True}},
            {"from": "eating", "to": "thinking", "do": {left: False, right: False}},
        ]
        return {"states": ["thinking", "hungry", "eating"], "transitions": moves}

    return {
        "schedule": "interleaved",
        "blackboard": {f"fork{i}": False for i in range(count)},
        "machines": {f"p{i}": machine(f"fork{i}", f"fork{(i + 1) % count}") for i in range(count)},
        "properties": {"exclusive": {"always": "not (p0.eating and p1.eating)"}},
    }


def workers(count):
    """Each takes three private steps, and then the one lock."""
    moves = [{"from": here, "to": there} for here, there in ("ab", "bc", "cd")]
    moves += [
        {"from": "d", "to": "e", "when": "not lock", "do": {"lock": True, "inside": "inside + 1"}},
        {"from": "e", "to": "a", "do": {"lock": False, "inside": "inside - 1"}},
    ]
    return {
        "schedule": "interleaved",
        "blackboard": {"lock": False, "inside": {"range": [0, 2]}},
        "machines": {
            f"w{i}": {"states": list("abcde"), "transitions": moves} for i in range(count)
        },
        "properties": {"one_inside": {"always": "inside < 2"}},
    }


def private_network(random):
    """Interleaved machines with many private moves, loops, faults and dead ends among them."""
    owners, states = "abc", list("pqrs")
    shared = ["x", "y", *(f"{m}.{s}" for m in owners for s in (*random.sample(states, 1), "n"))]

    def transition(source):
        move = {"from": source, "to": random.choice(states)}
        names = shared if random.random() < 0.25 else ["n", "push"]
        if random.random() < 0.4:
            move["when"] = random.choice(["{}", "not {}"]).format(random.choice(names))
        if random.random() < 0.4:
            value = random.choice(["not {}", "not {}", "{}", "{} + n", "n + 1", "n - 1"]).format(
                random.choice(names)
            )
            move["do"] = {random.choice(["x", "y"]) if names is shared else "n": value}
        return move

    machines = {
        owner: {
            "states": states,
            "final": random.sample(states, 2),
            "data": {"n": False},
            "transitions": [*map(transition, [*states, random.choice(states)])],
        }
        for owner in owners
    }
    document = {"schedule": "interleaved", "inputs": {"push": False}, "machines": machines}
    return document | {"blackboard": {"x": False, "y": False}}, random.sample(shared, 2)


def ring(size=7):
    """One machine that goes round on `next`, and counts its steps up to 1,000."""
    moves = [
        {
            "from": f"s{i}",
            "to": f"s{(i + 1) % size}",
            "event": "next",
            "do": {"n": "(n + 1) % 1000"},
        }
        for i in range(size)
    ]
    states, data = [f"s{i}" for i in range(size)], {"n": {"range": [0, 999]}}
    return {
        "events": ["next"],
        "machines": {"ring": {"states": states, "data": data, "transitions": moves}},
    }


def number(random, names, depth=2):
    if depth == 0 or random.random() < 0.4:
        return random.choice([*names, *names, "0", "1", "2", "-1"])
    a, b = number(random, names, depth - 1), number(random, names, depth - 1)
    return random.choice(
        [
            *(f"({a} {sign} {b})" for sign in ("+", "-", "*", "//", "%", "and", "or")),
            *(f"min({a}, {b})", f"max({a}, {b})", f"abs({a})", f"({a} + 1) % 3"),
            f"({a} if {condition(random, names, depth - 1)} else {b})",
        ]
    )


def condition(random, names, depth=1):
    a, b = number(random, names, depth), number(random, names, depth)
    sign = random.choice(["==", "!=", "<", "<=", ">", ">="])
    return random.choice([f"({a} {sign} {b})", f"({a} {sign} {b} < 2)", f"(not {a})"])


def formula(random, atoms, depth):
    """An LTL formula as nested tuples; a string is an atom."""
    if depth == 0:
        return random.choice(atoms)
    operator = random.choice(["G", "F", "G", "F", "X", "U", "not", "and", "or"])
    arity = 2 if operator in ("U", "and", "or") else 1
    return operator, *(formula(random, atoms, random.randrange(depth)) for _ in range(arity))


def spelt(tree):
    if isinstance(tree, str):
        return tree
    operator, *parts = tree[0], *map(spelt, tree[1:])
    if operator in ("and", "or"):
        return f"({parts[0]} {operator} {parts[1]})"
    return f"({operator}({', '.join(parts)}))"


def loose_network(random):
    """Interleaved machines that share little, so that many of their moves commute."""
    owners, states, shared = "abcde", ["on", "off"], ["x", "y", "z"]

    def transition(source):
        other = random.choice([*shared, *(f"{m}.{s}" for m in owners for s in states), "push"])
        move = {"from": source, "to": random.choice(states)}
        move["when"] = random.choice(["true", "true", other, f"not {other}"])
        value = random.choice(["true", "false", other, f"not {other}", f"{other} + x"])
        return move | {"do": {random.choice(shared): value} if random.random() < 0.4 else {}}

    machines = {
        owner: {
            "states": states,
            "initial": "on",
            "transitions": [*map(transition, [*states, "on"])],
        }
        for owner in owners
    }
    document = {"schedule": "interleaved", "inputs": {"push": False}, "machines": machines}
    return document | {"blackboard": dict.fromkeys(shared, False)}, [*shared, "a.on", "e.off"]


def random_network(random):
    """A small network that uses every key, and the names that its properties may read."""
    owners, states = ["a", "b", "c"][: random.randint(1, 3)], ["on", "off", "no"]
    readable = ["x", "flag", *(f"{m}.{member}" for m in owners for member in (*states, "n"))]
    names = [*readable, "n", "n", "level", "push"]

    def transition():
        move = {"from": random.choice(states), "to": random.choice(states)}
        if random.random() < 0.75:
            move["event"] = random.choice(["go", "halt", "tick"])
        if random.random() < 0.6:
            move["when"] = condition(random, names)
        targets = random.sample(["x", "n", "flag"], random.randint(0, 2))
        wrap = "({}) % 3" if random.random() < 0.8 else "{}"
        move["do"] = {
            target: condition(random, names)
            if target == "flag"
            else wrap.format(number(random, names))
            for target in targets
        }
        return move

    machines = {
        owner: {
            "states": states,
            "initial": random.choice(states),
            "final": random.sample(states, random.randint(0, 3)),
            "data": {"n": {"range": [-1, 2], "initial": 0}},
            "transitions": [transition() for _ in range(random.randint(2, 7))],
        }
        for owner in owners
    }
    document = {
        "schedule": random.choice(["synchronous", "interleaved"]),
        "events": ["go", "halt"],
        "inputs": {"level": {"range": [1, 2], "initial": 1}, "push": False},
        "blackboard": {"x": {"range": [0, 2], "initial": 1}, "flag": random.random() < 0.5},
        "machines": machines,
    }
    return document, readable
