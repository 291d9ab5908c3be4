"""Real Java to measure: the sources of the JDK, from Debian's openjdk-17-source."""

import os
import sys
import zipfile
from pathlib import Path


def unpack(folder, prefix, most_lines=sys.maxsize):
    """Write the files under `prefix` into `folder`, until they have so many lines; count them."""
    path, lines = os.environ.get("JDK_SOURCES", "/usr/lib/jvm/openjdk-17/lib/src.zip"), 0
    if not os.path.exists(path):
        sys.exit("install openjdk-17-source, or set JDK_SOURCES to a JDK's src.zip")
    with zipfile.ZipFile(path) as archive:
        for name in sorted(archive.namelist()):
            if name.startswith(prefix) and name.endswith(".java") and lines < most_lines:
                target, text = Path(folder, name.removeprefix(prefix)), archive.read(name)
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(text)
                lines += text.count(b"\n")
    return lines
