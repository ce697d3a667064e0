import numpy as np
from numpy.typing import NDArray

from ..tree.node_stats import NodeStats

def weakest_links(stats: NodeStats, costs: NDArray[np.float64]) -> NDArray[np.float64]: ...
