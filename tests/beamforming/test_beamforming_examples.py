"""The beamforming examples."""

import numpy as np
import pytest

from test_examples import rows


def test_example_rate_vs_snr(run_example, tmp_path):
    table = rows(run_example("rate_vs_snr", 1))
    # From 30 to 40 dB, a scheme gains 3.3 bits for each stream's worth of freedom: 1.6, 1.2 and 1 in theory.
    slopes = {name: (rates[-1] - rates[-2]) / np.log2(10) for name, rates in table.items()}
    assert slopes == pytest.approx({"RSMA": 1.6, "SDMA": 1.2, "NOMA": 1.0}, abs=0.15)
    assert table["RSMA"][-1] > table["SDMA"][-1] > table["NOMA"][-1] and (tmp_path / "rate-vs-snr.png").exists()


def test_example_rate_region(run_example, tmp_path):
    table = rows(run_example("rate_region"))
    for corners in table.values():
        assert corners[:2] == pytest.approx(np.log2([1 + 400, 1 + 400 * 0.36]), abs=0.01)
    assert table["rsma"][2] > max(table["sdma"][2], table["noma"][2]) + 1 and (tmp_path / "rate-region.png").exists()


@pytest.mark.slow
def test_example_train_precoder_at_its_defaults(run_example):
    table = rows(run_example("train_precoder"))
    assert table["network"][0] > table["rs-rzf"][0] > table["rzf"][0]
