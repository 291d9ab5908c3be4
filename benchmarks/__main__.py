"""Run every `speed.py` and `quality.py`, or those whose module name holds a word given."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
scripts = [path for kind in ("speed", "quality") for path in ROOT.glob(f"benchmarks/**/{kind}.py")]
failed = []
for script in sorted(scripts):
    module = ".".join(script.relative_to(ROOT).with_suffix("").parts)
    if not sys.argv[1:] or any(word in module for word in sys.argv[1:]):
        print(f"\n`python -m {module}`\n", flush=True)
        if subprocess.run([sys.executable, "-m", module], cwd=ROOT).returncode:
            failed.append(module)
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
