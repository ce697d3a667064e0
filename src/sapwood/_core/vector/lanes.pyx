"""Chooses the instruction set whose `kernels` run. It never changes a result."""

cdef extern from "instruction_sets.h":
    enum:
        MAX_INSTRUCTION_SETS

    ctypedef struct InstructionSet:
        const char* name
        void (*use)(Kernels*) noexcept

    int list_instruction_sets(InstructionSet* found)


cdef InstructionSet[MAX_INSTRUCTION_SETS] available
cdef Py_ssize_t chosen

# Those that this processor runs, the fastest first.
INSTRUCTION_SETS = tuple([
    available[i].name.decode() for i in range(list_instruction_sets(available))
])


def instruction_set():
    """The name of the one in use."""
    return INSTRUCTION_SETS[chosen]


def use_instruction_set(name):
    """For tests and benchmarks. No kernel may be running."""
    global chosen
    if name not in INSTRUCTION_SETS:
        raise ValueError(f"This processor runs {', '.join(INSTRUCTION_SETS)}, and not {name!r}.")
    chosen = INSTRUCTION_SETS.index(name)
    available[chosen].use(&kernels)


use_instruction_set(INSTRUCTION_SETS[0])
