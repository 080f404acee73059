"""Setting a reconfigurable intelligent surface together with a rate-splitting precoder."""

from typing import TYPE_CHECKING

from rsma_gym.core.lazy import lazy_exports

if TYPE_CHECKING:
    from rsma_gym.surface.env import SurfaceEnv, SurfaceVectorEnv
    from rsma_gym.surface.optimizer.public import SurfaceSolution, optimize_surface
    from rsma_gym.surface.paths import cascade
    from rsma_gym.surface.problem import SurfaceProblem
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = ["SurfaceEnv", "SurfaceProblem", "SurfaceSolution", "SurfaceVectorEnv", "cascade", "optimize_surface"]
