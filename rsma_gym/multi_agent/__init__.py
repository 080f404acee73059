"""The PettingZoo environments: `pettingzoo.make("parallel", "rsma/multi_cell-v0")`, or `"aec"`."""
