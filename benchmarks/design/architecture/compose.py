"""Random Compose projects beside `docker compose config`: the same graphs, and the same refusals.

Usage: python -m benchmarks.design.architecture.compose [COMMAND [FIRST_SEED]], where the command
is `docker compose` unless another is given. No Docker engine is needed.
"""

import json
import os
import random
import shlex
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

from benchmarks.measure import header, row
from tropism.core.errors import InputError
from tropism.design import architecture

NAMES = "abcdef"
PROJECTS = 500


def reference(rng, name):
    """A later service, plainly or through a variable; now and then any name, perhaps absent."""
    later = NAMES[NAMES.index(name) + 1 :]
    other = rng.choice(later if later and rng.random() < 0.98 else NAMES + "z")
    spellings = [other] * 5 + [
        f"${{UNSET:-{other}}}",
        f"${{EMPTY:-${{UNSET-{other}}}}}",
        f"${{LAST:+{other}}}",
        f"{other}$UNSET",
        f"${{LAST:-{other}}}",
    ]
    return other, rng.choice(spellings)


def service(rng, name, whole, base_file):
    lines = [rng.choice([f"image: i{rng.randrange(3)}", "build: ."])] if whole else ["init: true"]
    if name == NAMES[-1]:
        return lines
    keys = ["depends_on", "links", "volumes_from", "network_mode", "ipc", "pid", "extends", "other"]
    for key in rng.sample(keys, rng.randrange(3)):
        plain, spelt = reference(rng, name)
        tag = rng.choice(["", "", "", "!override ", "!reset "])
        if key == "depends_on":
            required = rng.choice(["true", "false"])
            long = f"{{{plain}: {{condition: service_started, required: {required}}}}}"
            forms = [f'{tag}["{spelt}"]', tag + long, f"{{{plain}: !reset null}}"]
            lines.append(f"{key}: {rng.choice(forms)}")
        elif key in ("links", "volumes_from"):
            lines.append(f'{key}: {tag}["{spelt}{rng.choice(["", ":ro"])}"]')
        elif key == "extends":
            forms = [f"{{file: {base_file}, service: {rng.choice(['base', 'more'])}}}"] * 3
            lines.append(f"extends: {rng.choice([*forms, plain] if whole else forms)}")
        elif key == "other":
            others = ["profiles: [debug]", "volumes: [data:/data]", "volumes: [./data:/data]"]
            rare = ["networks: [back]", "secrets: [key]", "depend_on: [f]", "<<: *shared"]
            lines.append(rng.choice(others * 2 + rare))
        else:
            lines.append(f'{key}: {tag}"{rng.choice([f"service:{spelt}", "host"])}"')
    return lines


def document(rng, names, whole, base_file="base.yaml"):
    text = "x-shared: &shared {depends_on: [f]}\nvolumes: {data: }\nservices:\n"
    for name in names:
        lines = service(rng, name, whole and rng.random() < 0.99, base_file)
        text += f"  {name}:\n" + "".join(f"    {line}\n" for line in lines)
    return text


def project(seed, folder):
    """Write a project, and return the files to name."""
    rng = random.Random(seed)
    own = rng.choice([NAMES, NAMES[:3]])
    files = {
        "compose.yaml": document(rng, own, True),
        "site.yaml": document(rng, rng.sample(NAMES, 3), False),
        "part/main.yaml": document(rng, NAMES[3:], True, "../base.yaml"),
        "part/site.yaml": document(rng, rng.sample(NAMES[3:], 2), False, "../base.yaml"),
        "base.yaml": "services:\n  base: {image: base, depends_on: [f]}\n"
        "  more: {extends: base, depends_on: !reset [], links: [f]}\n",
        ".env": rng.choice(["EMPTY=\nLAST=f", "export F='f'\nLAST=${F} # last", "EMPTY="])
        + rng.choice(["", "\nCOMPOSE_PROFILES=debug"]),
        "part/.env": rng.choice(["", "LAST: f\n", 'UNSET=""\n']),
    }
    if own != NAMES:
        paths = rng.choice(["part/main.yaml", "{path: [part/main.yaml, part/site.yaml]}"])
        files["compose.yaml"] = (
            document(rng, own, True)
            + "".join(document(rng, NAMES[3:4], False).partition("services:\n")[2:] * (seed % 2))
            + f"include: [{paths}]\n"
        )
    if rng.random() < 0.2:
        files["site.yaml"] += "---\n" + document(rng, rng.sample(NAMES, 2), False)
    (folder / "part").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    return [folder / name for name in ("compose.yaml", "site.yaml")[: rng.randint(1, 2)]]


def theirs(command, paths):
    options = [word for path in paths for word in ("-f", str(path))]
    words = [*command, "-p", "project", *options, "config", "--format", "json"]
    done = subprocess.run(words, capture_output=True, env={"PATH": os.environ["PATH"]}, check=False)
    if done.returncode:
        return None
    services = json.loads(done.stdout)["services"]
    pairs = [[name, other] for name in services for other in services[name].get("depends_on", ())]
    connections = sorted(pair for pair in pairs if pair[1] in services)
    return {"components": sorted(services), "connections": connections}


def ours(paths):
    try:
        found = architecture.check(architecture.load(paths))
    except InputError:
        return None
    return None if found["findings"] else found["levels"]["assembly"]


def main(command="docker compose", first_seed=10_000):
    """Seeds below 10,000 served in development."""
    outcomes = {True: [], False: []}
    for seed in range(int(first_seed), int(first_seed) + PROJECTS):
        with tempfile.TemporaryDirectory() as scratch:
            paths = project(seed, Path(scratch))
            wanted = theirs(shlex.split(command), paths)
            outcomes[wanted is not None].append(same := ours(paths) == wanted)
            if not same:
                print(f"seed {seed} differs", file=sys.stderr)
    header()
    for accepted, work in ((True, "The same graph"), (False, "A finding or a refusal")):
        peer = f"docker compose config {'accepts' if accepted else 'refuses'} them"
        row(work, f"{sum(outcomes[accepted])} of {len(outcomes[accepted])}", peer)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*sys.argv[1:])
