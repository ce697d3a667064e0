from typing_extensions import disjoint_base

@disjoint_base
class BlockLayout:
    def copy_rows(self, task: int, thread: int) -> None: ...

@disjoint_base
class Block: ...
