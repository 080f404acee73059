"""Who plays the runs: jobs, workers and envs."""
