from typing import NamedTuple

class Criterion(NamedTuple):
    task: int
    impurity: int
    by_ratio: bool
    measure: str

TASKS: dict[str, int]
CRITERIA: dict[str, Criterion]

def criteria_for(task: str) -> tuple[str, ...]: ...
