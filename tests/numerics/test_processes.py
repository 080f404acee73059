"""What holds from one Python process to another: imports, threads and the kernels' cache."""

import json
import os
import subprocess
import sys

import pytest

from rsma_gym.numerics import compiling


def python(code, **environment):
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | environment)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def test_importing_loads_nothing_heavy():
    code = "import sys, rsma_gym, rsma_agents; print({'numba', 'matplotlib', 'torch', 'pandas'} & set(sys.modules))"
    assert python(code) == "set()"


def test_results_do_not_depend_on_the_number_of_threads():
    code = (
        "import gymnasium as g, rsma_agents as a; "
        "env = g.make('RSMA-Clustered-v0', n_antennas=256, n_precoders=100, max_episode_steps=8); "
        "print(a.run(env, a.make('covariance', env, 0), 0)['reward'].tolist())"
    )
    assert python(code, OPENBLAS_NUM_THREADS="1") == python(code, OPENBLAS_NUM_THREADS="2")


FIRST_STEPS = """
import json, gymnasium as gym, rsma_agents, rsma_gym
rewards = []
for env_id in ("RSMA-Small-v0", "VR-Tiles-v0"):
    env = gym.make(env_id, max_episode_steps=3)
    rewards += rsma_agents.run(env, rsma_agents.make("random", env, 0), 0)["reward"].tolist()
print(json.dumps(rewards))
"""


def test_kernels_run_as_plain_python_for_debugging():
    compiled, interpreted = (json.loads(python(FIRST_STEPS, NUMBA_DISABLE_JIT=flag)) for flag in "01")
    assert interpreted == pytest.approx(compiled, rel=1e-4)  # single precision, summed in another order


def test_kernels_run_where_nothing_can_be_cached():
    # With only this locator, Numba finds no folder for a module's cache, as on a read-only system.
    code = "import gymnasium as g; print(g.make('rsma_gym:RSMA-Small-v0').reset(seed=0)[1]['sweep_rates'].shape)"
    assert python(code, NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator") == "(32,)"


def test_a_kernel_follows_the_kernels_and_constants_that_it_imports(tmp_path):
    package = tmp_path / "mine"
    package.mkdir()
    head = "from rsma_gym.numerics.kernels import kernel\n"
    imports = "from mine.inner import inner\nfrom mine.constants import OFFSET\n"
    (package / "outer.py").write_text(f"{head}{imports}@kernel\ndef outer(): return inner() + OFFSET\n")
    for value, offset in ((1, 0), (22, 0), (22, 300)):
        (package / "inner.py").write_text(f"{head}@kernel\ndef inner(): return {value}\n")
        (package / "constants.py").write_text(f"OFFSET = {offset}\n")
        answer = python("from mine.outer import outer; print(outer())", PYTHONPATH=str(tmp_path))
        assert answer == str(value + offset)


def test_a_kernel_is_compiled_again_only_for_what_it_imports_and_keeps_one_entry(tmp_path):
    package = tmp_path / "mine"
    package.mkdir()
    head = "from rsma_gym.numerics.kernels import kernel\nfrom mine.constants import OFFSET\n"
    (package / "outer.py").write_text(f"{head}@kernel\ndef outer(): return OFFSET\n")
    code = "import mine.other; from mine.outer import outer; outer(); print(len(outer.stats.cache_hits))"
    for offset, remark, hits in ((1, "", "0"), (1, "# edited", "1"), (22, "# edited", "0")):
        (package / "constants.py").write_text(f"OFFSET = {offset}\n")
        (package / "other.py").write_text(remark)
        assert python(code, PYTHONPATH=str(tmp_path), NUMBA_CACHE_DIR=str(tmp_path / "cache")) == hits
        assert len(list(tmp_path.rglob("outer.*.nbi"))) == 1


SLOW_KERNEL = """
import os, time
from numba.extending import overload
from rsma_gym.numerics.kernels import kernel

def slow(): ...

@overload(slow)
def while_compiling():
    print("compiling", flush=True)
    time.sleep(float(os.environ["COMPILE_S"]))
    return lambda: 1

@kernel
def factorial(n): return slow() if n == 0 else n * factorial(n - 1)
"""
CALL_IT = """
from rsma_gym.numerics import compiling
from mine import factorial
compiling.listeners.append(lambda: print("told", flush=True))
print(factorial(4), len(factorial.stats.cache_hits))
"""


@pytest.fixture
def start_process(tmp_path):
    """Starts a process that calls a kernel which takes so many seconds to compile."""
    (tmp_path / "mine.py").write_text(SLOW_KERNEL)
    started = []

    def start(seconds):
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "COMPILE_S": str(seconds)}
        started.append(
            subprocess.Popen([sys.executable, "-c", CALL_IT], stdout=subprocess.PIPE, text=True, env=environment)
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def test_processes_that_need_a_kernel_together_compile_it_once(start_process):
    outputs = [process.stdout.read() for process in [start_process(1), start_process(1)]]
    assert sorted(output.splitlines()[-1] for output in outputs) == ["24 0", "24 1"]
    assert start_process(0).stdout.read() == "24 1\n"


def test_a_process_that_is_killed_while_it_compiles_holds_up_no_other(start_process):
    first = start_process(600)
    assert [first.stdout.readline() for _ in range(2)] == ["told\n", "compiling\n"]
    second = start_process(0)
    assert second.stdout.readline() == "told\n"
    first.kill()
    assert second.wait(timeout=50) == 0 and second.stdout.read().endswith("24 0\n")


def test_a_kernel_is_compiled_where_no_lock_can_be_made(tmp_path):
    (tmp_path / "file").touch()
    with compiling.first_compilation(tmp_path / "file" / "folder", "mine.kernel-"):
        assert [each.name for each in tmp_path.iterdir()] == ["file"]
