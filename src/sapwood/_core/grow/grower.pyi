from typing_extensions import disjoint_base

@disjoint_base
class Grower:
    def score_root(self, n_rows: int) -> dict[int, tuple[float, float, int]]: ...
