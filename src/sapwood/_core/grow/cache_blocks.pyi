from typing_extensions import disjoint_base

@disjoint_base
class Layout:
    def copy_rows(self, task: int, thread: int) -> None: ...

@disjoint_base
class Block: ...
