import numpy as np
from numpy.typing import NDArray

from ..tree.node_stats import Totals

def weakest_links(totals: Totals, costs: NDArray[np.float64]) -> NDArray[np.float64]: ...
