import os
import subprocess
import sys

CODE = """
import logging
from tropism.core.compiled import kernel
logging.basicConfig(level=logging.INFO)
__name__ = "tropism.twice"
print(kernel(lambda x: 2 * x)(21))
"""


def test_a_kernel_runs_and_says_that_it_compiles_where_nothing_can_hold_a_cache(tmp_path):
    (tmp_path / "twice.py").write_text(CODE)
    (tmp_path / "__pycache__").touch()  # a file, so no folder can be made there or under it
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "__pycache__"))
    words = [sys.executable, tmp_path / "twice.py"]
    done = subprocess.run(words, env=os.environ | nowhere, capture_output=True, text=True)
    assert (done.stdout, "Compiling" in done.stderr) == ("42\n", True)


def test_editing_a_kernel_leaves_no_stale_caller_in_another_file(tmp_path):
    (package := tmp_path / "kernels").mkdir()
    (package / "__init__.py").touch()
    head = "from tropism.core.compiled import kernel\n"
    caller = "from kernels.inner import inner\n@kernel\ndef outer():\n    return inner()\n"
    (package / "outer.py").write_text(head + caller)
    code = "from kernels.outer import outer; print(outer(), len(outer.stats.cache_hits))"
    printed = []
    for value in (1, 1, 22):
        if not (inner := package / "inner.py").exists() or value != 1:
            inner.write_text(f"{head}@kernel\ndef inner():\n    return {value}\n")
        printed += subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).split()
    assert printed == [b"1", b"0", b"1", b"1", b"22", b"0"]
