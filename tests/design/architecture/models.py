"""Made-up models of any size, whose right answers are known by construction."""

import random


def layered(size, seed=0, shared_types=None):
    """A sound model with `size` components a level; each class uses two earlier ones.

    The repository also holds an upgrade of each class, with one more port. With `shared_types`,
    the classes have only that many interfaces between them, so each port has many candidates.
    """
    rng, count = random.Random(seed), shared_types or size
    interfaces = {f"I{n}": {"operations": [f"get{n}()", "close()"]} for n in range(count)}
    interfaces |= {f"X{n}": {"operations": [f"extra{n}()"]} for n in range(size)}
    repository, roles, pairs = {}, {}, []
    for n in range(size):
        used = rng.sample(range(n), min(n, 2))
        pairs += [(n, slot, other) for slot, other in enumerate(used)]
        requires = {f"r{slot}": f"I{other % count}" for slot, other in enumerate(used)}
        roles[f"R{n}"] = {"provides": {"p": f"I{n % count}"}, "requires": dict(requires)}
        repository[f"C{n}"] = {"provides": {"p": f"I{n % count}"}, "requires": dict(requires)}
        repository[f"U{n}"] = {
            "provides": {"p": f"I{n % count}", "x": f"X{n}"},
            "requires": requires,
        }

    def connections(letter):
        return [[f"{letter}{a}.r{slot}", f"{letter}{b}.p"] for a, slot, b in pairs]

    return {
        "interfaces": interfaces,
        "repository": repository,
        "specification": {"roles": roles, "connections": connections("R")},
        "configuration": {
            "classes": [f"C{n}" for n in range(size)],
            "connections": connections("C"),
        },
        "assembly": {
            "instances": {f"i{n}": f"C{n}" for n in range(size)},
            "connections": connections("i"),
        },
    }


def changes(document, count, seed=0):
    """Unrelated changes to `layered` at all three levels, and the length of their shortest plan."""
    size = len(document["configuration"]["classes"])
    ends = document["assembly"]["connections"]
    joined = {frozenset(int(end[1:].split(".")[0]) for end in pair) for pair in ends}
    change, length, chosen = [], 0, []
    for n in random.Random(seed).sample(range(2, size), size - 2):
        if len(chosen) < count and not any(frozenset((n, other)) in joined for other in chosen):
            chosen.append(n)
    for turn, n in enumerate(chosen):
        if turn % 3 == 0:  # replace class and instance by the upgrade
            role = {"name": f"New{n}", "provides": {"x": f"X{n}"}}
            change.append({"op": "add", "level": "specification"} | role)
            length += 2
        elif turn % 3 == 1:  # replace the instance
            change.append(
                {"op": "replace", "level": "configuration", "name": f"C{n}", "by": f"U{n}"}
            )
            length += 1
        else:  # connect both ports
            change.append({"op": "add", "level": "assembly", "name": f"new{n}", "class": f"C{n}"})
            length += 2
    return change, length


def cover(roles, sets):
    """An empty configuration, and a class for each set of the roles that it can realise."""
    return {
        "interfaces": {f"I{n}": {"operations": [f"f{n}()"]} for n in range(roles)},
        "repository": {
            f"C{k}": {"provides": {f"p{n}": f"I{n}" for n in held}} for k, held in enumerate(sets)
        },
        "specification": {
            "roles": {f"R{n}": {"provides": {"p": f"I{n}"}} for n in range(roles)},
            "connections": [],
        },
        "configuration": {"classes": [], "connections": []},
        "assembly": {"instances": {}, "connections": []},
    }


def plug_ins(pairs, groups=2, shared=False, needy=False):
    """Applications with their stores, and a change whose roles two plug-ins a group cover.

    Any plug-in may replace any application, which provides nothing or, if `shared`, only what the
    plug-ins provide too. `needy` plug-ins require a store, all of which are then of one type.
    Returns the document, the change and the length of the shortest plan.
    """
    common = {"main": "Main"} if shared else {}
    types, repository, roles, change = {"Main"}, {}, {}, []
    for n in range(pairs):
        types |= {data := "Data" if needy else f"Data{n}", f"Own{n}"}
        own = {"own": f"Own{n}"} if needy else {}
        roles[f"User{n}"] = {"provides": dict(common), "requires": {"data": data} | own}
        roles[f"Source{n}"] = {"provides": {"data": data} | own}
        repository[f"App{n}"], repository[f"Store{n}"] = roles[f"User{n}"], roles[f"Source{n}"]
    for g in range(groups):
        for name, held in (("Wide", "ABDE"), ("Front", "ABC"), ("Back", "DEF"), ("Single", "C")):
            repository[f"{name}{g}"] = {
                "provides": common | {each.lower(): f"{each}{g}" for each in held},
                "requires": {"data": "Data"} if needy else {},
            }
        for each in "ABCDEF":
            types.add(f"{each}{g}")
            role = {"name": f"Needs{each}{g}", "provides": {"out": f"{each}{g}"}}
            change.append({"op": "add", "level": "specification"} | role)

    def connections(client, server):
        ports = ["data", "own"] if needy else ["data"]
        return [[f"{client}{n}.{p}", f"{server}{n}.{p}"] for n in range(pairs) for p in ports]

    classes = [f"{kind}{n}" for n in range(pairs) for kind in ("App", "Store")]
    document = {
        "interfaces": {name: {"operations": [f"{name}()"]} for name in sorted(types)},
        "repository": repository,
        "specification": {"roles": roles, "connections": connections("User", "Source")},
        "configuration": {"classes": classes, "connections": connections("App", "Store")},
        "assembly": {
            "instances": {name.lower(): name for name in classes},
            "connections": connections("app", "store"),
        },
    }
    return document, change, groups * (8 if needy else 4)


def full_hosts(hosts, seed=0):
    """Three instances cut from each of some full hosts of two resources."""
    rng, sizes = random.Random(seed), []
    for _ in range(hosts):
        cuts = [(rng.randint(250, 370), rng.randint(250, 370)) for _ in range(2)]
        sizes += zip(*((a, b, 1000 - a - b) for a, b in cuts), strict=True)
    rng.shuffle(sizes)
    return {
        "repository": {
            f"C{n}": {"needs": {"cpu": c, "memory": m}} for n, (c, m) in enumerate(sizes)
        },
        "assembly": {"instances": {f"i{n}": f"C{n}" for n in range(len(sizes))}},
        "host": {"cpu": 1000, "memory": 1000},
    }
