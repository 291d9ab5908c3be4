"""What Java's own tools say of a program: join points from `ajc`, and units from `javac`."""

import re
import subprocess
import tempfile
from pathlib import Path

RUNTIME = "/usr/share/java/aspectjrt.jar"
WOVEN = re.compile(
    r"Join point '([\w-]+)\(.*?' in Type '[^']+' \(([^:]+):(\d+)\)"
    r" advised by \w+ advice from '([^']+)'"
)


def java_files(folder):
    return sorted(
        path for path in Path(folder).resolve().rglob("*") if path.suffix in (".java", ".aj")
    )


def ajc(folder):
    """Aspect, file name, line and kind of each advised join point."""
    with tempfile.TemporaryDirectory() as out:
        options = ["-1.8", "-cp", RUNTIME, "-showWeaveInfo", "-nowarn", "-Xlint:ignore", "-d", out]
        done = subprocess.run(
            ["ajc", *options, *java_files(folder)], cwd=out, capture_output=True, text=True
        )
    assert done.returncode == 0, (done.stdout + done.stderr)[-3000:]
    found = WOVEN.findall(done.stdout)
    return {(aspect.replace("$", "."), file, int(line), kind) for kind, file, line, aspect in found}


def advised(measurement):
    """Ours, in the same form."""
    return {(p.aspect, Path(p.file).name, p.line, p.kind) for p in measurement.advised}


def javac(folder):
    """For each file's path, the kind and the first and last line of each class and operation."""
    lister = Path(__file__).with_name("Units.java")
    done = subprocess.run(["java", lister, *java_files(folder)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    units = {}
    for path, kind, first, last in (line.split("\t") for line in done.stdout.splitlines()):
        name = Path(path).relative_to(Path(folder).resolve()).as_posix()
        units.setdefault(name, []).append((kind, int(first), int(last)))
    return {name: sorted(each) for name, each in units.items()}


def units(outline):
    """Ours, in the same form."""
    kinds = {"class": outline.classes, "operation": outline.operations}
    return sorted((kind, u.first, u.last) for kind, listed in kinds.items() for u in listed)
