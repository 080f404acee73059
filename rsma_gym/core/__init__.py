"""What every problem family shares: its declaration, its simulator and the shells around that."""

from rsma_gym.core.checks import InputError as InputError
