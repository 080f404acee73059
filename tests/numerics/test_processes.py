"""What holds from one Python process to another: imports, threads and the kernels' cache."""

import json
import os
import subprocess
import sys

import pytest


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
