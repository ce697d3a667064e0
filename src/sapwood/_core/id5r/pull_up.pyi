from typing_extensions import disjoint_base

@disjoint_base
class Transposer:
    @property
    def n_swaps(self) -> int: ...
    @property
    def n_rows_kept(self) -> int: ...
