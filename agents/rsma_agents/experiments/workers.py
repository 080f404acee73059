from rsma_agents.experiments.progress import progress_bar as progress_bar
