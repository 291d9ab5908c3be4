"""List the signatures of Java's standard library, so that `measure` can type calls without a JDK.

Run with JDK 17 on PATH: python scripts/reliability_jdk.py
"""

import json
import re
import shutil
import subprocess
from pathlib import Path

from tropism.core.files import write_text

TARGET = Path(__file__).parent.parent / "src/tropism/design/reliability/aspectj/jdk.json.gz"
PACKAGES = (
    "java/(?:lang|util|io|nio|net|math|text|time|sql|rmi|beans|applet|awt)"
    "|javax/(?:swing|accessibility)"
)
LEFT_OUT = re.compile(r"/(plaf|spi|text/html)/|\$\d|-info")


def run(*words):
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


def declaration(line):
    """A line of `javap` as Java: named parameters, and constructors without a package."""
    line = re.sub(r" = .*", " = 0;", line.strip()).replace("$", ".")
    head, bracket, rest = line.partition("(")
    if not bracket:
        return line
    parameters, _, tail = rest.partition(")")
    named = re.sub(r", (?![^<>]*(?:<[^<>]*>[^<>]*)*>)", " p, ", parameters)
    head = re.sub(r"\S+\.(?=\w+$)", "", head)
    return f"{head}({named}{' p' * bool(named)}){tail[:-1]}{{}}"


def main():
    modules = Path(shutil.which("javap")).resolve().parent.parent / "lib/modules"
    listed = run(modules.parent.parent / "bin/jimage", "list", modules)
    paths = re.findall(rf"^\s+((?:{PACKAGES})/\S+)\.class$", listed, re.MULTILINE)
    names = [path.replace("/", ".") for path in paths if not LEFT_OUT.search(path)]
    printed, stubs = run("javap", "-protected", "-constants", *names), {}
    shape = r"^([\w ]*?(?:class|interface)) ([\w.$]+)(.*)\{\n((?:.*\n)*?)\}"
    for kind, name, tail, body in re.findall(shape, printed, re.MULTILINE):
        members = "".join(map(declaration, body.splitlines()))
        stubs[name.replace("$", ".")] = f"{kind} C{tail.replace('$', '.')}{{{members}}}"
    parents = set(re.findall(r"[\w.]+", " ".join(stub.split("{")[0] for stub in stubs.values())))
    stubs = {name: stub for name, stub in stubs.items() if stub[:6] == "public" or name in parents}
    write_text(TARGET, json.dumps(stubs, sort_keys=True))
    print(f"{len(stubs)} types, {TARGET.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
