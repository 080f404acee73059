# Hyperparameters of PPO for RL Zoo, with a block for each id. rl_zoo.py shows how to use them.
RSMA-Small-RL-v0: &sensing
  policy: MlpPolicy
  n_timesteps: 60000
  n_envs: 8
  n_steps: 128
  batch_size: 256
  n_epochs: 4
  gamma: 0.5
  learning_rate: lin_3e-3
  normalize: true

RSMA-PBR-RL-v0: *sensing

VR-Ladder-RL-v0:
  <<: *sensing
  gamma: 0.9
  gae_lambda: 0.8
  learning_rate: lin_1e-3
  policy_kwargs: dict(log_std_init=-1)
