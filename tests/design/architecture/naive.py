"""The rules and operations as the manual states them, on plain documents, and a blind search."""

import itertools
import random

LEVELS = ("specification", "configuration", "assembly")


def split(end):
    return tuple(end.rsplit(".", 1))


class World:
    """A state is a set of (level, name, class) and (level, (client, port), (server, port))."""

    def __init__(self, document):
        self.document = document
        self.levels = [level for level in LEVELS if level in document]
        self.classes = document["repository"]
        self.roles = dict(document.get("specification", {}).get("roles", {}))
        instances = document.get("assembly", {}).get("instances", {})
        self.start = frozenset(
            [("specification", name, name) for name in self.roles]
            + [
                ("configuration", c, c)
                for c in document.get("configuration", {}).get("classes", [])
            ]
            + [("assembly", name, kind) for name, kind in instances.items()]
            + [
                (level, split(client), split(server))
                for level in self.levels
                for client, server in document[level]["connections"]
            ]
        )
        names = document["interfaces"]
        self.fit = {(a, b) for a in names for b in names if self.methods(a) >= self.methods(b)}

    def methods(self, name):
        entry = self.document["interfaces"][name]
        own = {each.replace(" ", "") for each in entry.get("operations", [])}
        return own.union(*map(self.methods, entry.get("extends", [])))

    def ports(self, level, kind, side):
        return (
            (self.roles if level == "specification" else self.classes).get(kind, {}).get(side, {})
        )

    def parts(self, state, level):
        held = {a: b for at, a, b in state if at == level and isinstance(a, str)}
        return held, {(a, b) for at, a, b in state if at == level and not isinstance(a, str)}

    def realises(self, kind, role):
        kind, role = self.classes[kind], self.roles[role]
        return all(
            any((given, wanted) in self.fit for given in kind.get("provides", {}).values())
            for wanted in role.get("provides", {}).values()
        ) and all(
            any((given, wanted) in self.fit for wanted in kind.get("requires", {}).values())
            for given in role.get("requires", {}).values()
        )

    def substitutes(self, new, old):
        new, old = self.classes[new], self.classes[old]
        return all(
            (new.get("provides", {}).get(port), wanted) in self.fit
            for port, wanted in old.get("provides", {}).items()
        ) and all(
            (old.get("requires", {}).get(port), wanted) in self.fit
            for port, wanted in new.get("requires", {}).items()
        )

    def findings(self, state):
        found, sound, held = set(), {}, {}
        for level in self.levels:
            held[level], links = self.parts(state, level)
            sound[level] = {}
            for client, server in links:
                wanted = self.ports(level, held[level].get(client[0]), "requires").get(client[1])
                given = self.ports(level, held[level].get(server[0]), "provides").get(server[1])
                if (given, wanted) in self.fit:
                    sound[level][client, server] = wanted, given
                else:
                    rule = "interface" if given and wanted else "dangling"
                    found.add((rule, level, ".".join(client), ".".join(server)))
            for name, kind in held[level].items():
                for port in self.ports(level, kind, "requires"):
                    if all(client != (name, port) for client, _ in links):
                        found.add(("unbound", level, f"{name}.{port}"))
        if "configuration" in held and "specification" in held:
            for role in held["specification"]:
                if not any(self.realises(kind, role) for kind in held["configuration"]):
                    found.add(("unrealised", "specification", role))
            for (client, server), (r, p) in sound["specification"].items():
                if not any(
                    self.realises(one[0], client[0])
                    and self.realises(other[0], server[0])
                    and {(r, c), (d, p)} <= self.fit
                    for (one, other), (c, d) in sound["configuration"].items()
                ):
                    found.add(("unimplemented", "specification", *map(".".join, (client, server))))
        if "configuration" in held and "assembly" in held:
            kinds = held["assembly"]
            for kind in held["configuration"].keys() - kinds.values():
                found.add(("uninstantiated", "configuration", kind))
            for name, kind in kinds.items():
                if kind not in held["configuration"]:
                    found.add(("foreign", "assembly", name))
            for (a, r), (b, p) in sound["assembly"]:
                if ("configuration", (kinds[a], r), (kinds[b], p)) not in state:
                    found.add(("unconfigured", "assembly", f"{a}.{r}", f"{b}.{p}"))
        return found

    def step(self, state, operation):
        """The next state; None if the operation is not allowed."""
        op, level, name = operation["op"], operation["level"], operation.get("name")
        if name is None:
            link = level, split(operation["client"]), split(operation["server"])
            return state ^ {link} if (link in state) == (op == "disconnect") else None
        held, links = self.parts(state, level)
        if (name in held) == (op == "add"):
            return None
        if op == "add":
            if level == "specification":
                self.roles[name] = operation
            return state | {(level, name, operation.get("class", name))}
        own = {(a, b) for a, b in links if name in (a[0], b[0])}
        rest = state - {(level, name, held[name])} - {(level, *each) for each in own}
        if op == "remove":
            return None if own else rest
        by = operation["by"]
        new = by if level == "configuration" else name
        if (
            by == held[name]
            or (new != name and new in held)
            or not self.substitutes(by, held[name])
        ):
            return None
        kept = {
            (level, *((new if end[0] == name else end[0], end[1]) for end in (a, b)))
            for a, b in own
            if a[0] != name or a[1] in self.ports(level, by, "requires")
        }
        return rest | kept | {(level, new, by)}

    def replay(self, state, operations):
        for operation in operations:
            state = self.step(state, operation)
            assert state is not None, operation
        return state

    def moves(self, state, levels):
        """Every operation, but for new roles and for connections that are not sound."""
        for level in levels:
            held, links = self.parts(state, level)
            moves = [{"op": "remove", "name": name} for name in held]
            if level != "specification":
                moves += [{"op": "replace", "name": n, "by": c} for n in held for c in self.classes]
            if level == "configuration":
                moves += [{"op": "add", "name": kind} for kind in self.classes]
            if level == "assembly":
                names = {
                    end[0] for link in links | self.parts(self.start, level)[1] for end in link
                }
                names |= {next(f"new{n}" for n in itertools.count() if f"new{n}" not in held)}
                names |= self.parts(self.start, level)[0].keys()
                moves += [{"op": "add", "name": n, "class": c} for n in names for c in self.classes]
            moves += [
                {"op": "disconnect", "client": ".".join(a), "server": ".".join(b)} for a, b in links
            ]
            moves += [
                {"op": "connect", "client": f"{a}.{r}", "server": f"{b}.{p}"}
                for a, b in itertools.product(held, held)
                for r, wanted in self.ports(level, held[a], "requires").items()
                for p, given in self.ports(level, held[b], "provides").items()
                if (given, wanted) in self.fit
            ]
            for move in sorted(moves, key=str):
                if (after := self.step(state, move := move | {"level": level})) is not None:
                    yield move, after

    def mended(self, state, changed):
        kept = changed - self.start <= state and not (self.start - changed) & state
        return kept and not self.findings(state)

    def shortest(self, changed, revise, most_states):
        """(length, True) by breadth-first search, or (a length that no plan is below, False)."""
        levels = [level for level in self.levels if revise or level != "specification"]
        frontier, seen = [changed], {changed}
        for depth in itertools.count():
            if any(self.mended(state, changed) for state in frontier):
                return depth, True
            following = []
            for state in frontier:
                new = {after for _, after in self.moves(state, levels)} - seen
                following += new
                seen |= new
                if len(seen) > most_states:
                    return depth + 1, False
            if not following:
                return float("inf"), False
            frontier = following


def random_document(seed):
    """A small model with any kind of damage."""
    rng = random.Random(seed)
    types = {"A": {"operations": ["a()"]}, "B": {"operations": ["b()"]}}
    types["C"] = {"extends": ["A"], "operations": ["c( )"]}

    def ports(chance):
        return {
            side: {name: rng.choice("AABC") for name in names if rng.random() < share}
            for side, names, share in (("provides", "pq", chance), ("requires", "rs", 0.25))
        }

    classes = {f"K{n}": ports(0.6) for n in range(rng.randint(2, 4))}
    roles = {f"R{n}": ports(0.4) for n in range(rng.randint(0, 2))}
    chosen = rng.sample(sorted(classes), rng.randint(1, 2))
    instances = {f"i{n}": rng.choice([kind] * 5 + sorted(classes)) for n, kind in enumerate(chosen)}

    def connections(held, absent):
        return [
            [
                f"{name}.{port}",
                f"{server}.{rng.choice([*held.get(server, {}).get('provides', '')] or 'p')}",
            ]
            for name, each in held.items()
            for port in each["requires"]
            for server in rng.choices([*held] * 4 + [absent], k=rng.choice([0, 1, 1, 1, 2]))
        ]

    document = {
        "interfaces": types,
        "repository": classes,
        "specification": {"roles": roles, "connections": connections(roles, "R9")},
        "configuration": {
            "classes": chosen,
            "connections": connections({name: classes[name] for name in chosen}, "K0"),
        },
        "assembly": {
            "instances": instances,
            "connections": connections({n: classes[k] for n, k in instances.items()}, "i9"),
        },
    }
    if (left_out := rng.choice([*LEVELS, "specification", None, None, None])) is not None:
        del document[left_out]
    return document


def random_case(seed):
    """A world, a change that can be applied to it, and whether to revise."""
    rng, world, change = random.Random(-seed), World(random_document(seed)), []
    state = world.start
    for _ in range(rng.randint(0, 2)):
        if moves := list(world.moves(state, world.levels)):
            op = rng.choice(sorted({move["op"] for move, _ in moves}))
            move, state = rng.choice([each for each in moves if each[0]["op"] == op])
            change.append(move)
    return world, change, rng.random() < 0.4


def compare(world, change, revise, found, most_states):
    """Fail unless a result replays and the search finds nothing shorter. True if it got as far."""
    changed = world.replay(world.start, change)
    length, reached = world.shortest(changed, revise, most_states)
    if found["plan"] is None:
        blocking = {(f["rule"], f["level"], *f["subjects"]) for f in found["findings"]}
        assert not reached and blocking and blocking <= world.findings(changed)
        return length == float("inf")
    steps = found["plan"]
    assert found["shortest"] and world.mended(world.replay(changed, steps), changed)
    assert revise or all(step["level"] != "specification" for step in steps)
    if any(step["op"] == "add" and step["level"] == "specification" for step in steps):
        assert not reached or len(steps) <= length
        return False
    assert len(steps) == length if reached else len(steps) >= length
    return len(steps) == length
