"""A kernel's digits do not depend on which kernels were compiled before it."""

import subprocess
import sys

SCRIPT = """
import sys
from rsma_gym.numerics.kernels import fast_kernel, kernel

@kernel
def exact(a, b):
    return a * b

@fast_kernel
def fast(a, b):
    return a * b

globals()[sys.argv[1]](1j, 1j)
print([each(z, z.conjugate()) for each in (exact, fast) for z in (0.1 + 0.7j, 0.3 + 1.1j)])
"""


def test_the_order_of_compiling_changes_no_digit(tmp_path):
    printed = []
    for first in ("exact", "fast"):
        script = tmp_path / f"{first}_first.py"
        script.write_text(SCRIPT)
        printed.append(subprocess.run([sys.executable, script, first], capture_output=True, check=True).stdout)
    assert printed[0] == printed[1]
