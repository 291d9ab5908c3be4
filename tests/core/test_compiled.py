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
