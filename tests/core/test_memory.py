"""Running out of memory is an error to catch, and no work leaves memory behind."""

import json

import pytest
from jobs import make_jobs
from processes import measures_memory, run

pytestmark = measures_memory

# Freed blocks go straight back to the system, so that a cap leaves only the room that it says.
THRIFTY = {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_THRESHOLD_": "16384", "OPENBLAS_NUM_THREADS": "1"}

UNDER_CAPS = """
    import json
    from jobs import make_jobs
    from processes import memory_cap
    outcomes = {}
    for name, job in make_jobs(40_000).items():
        expected, outcomes[name], room = job(), [], 500_000
        while True not in outcomes[name]:
            try:
                with memory_cap(room):
                    result = job()
                outcomes[name].append(result == expected or "another result")
            except MemoryError:
                outcomes[name].append(False)
            room += 250_000 + room // 16
            assert room < 1e9, outcomes
    print(json.dumps(outcomes))
"""

GROWTH = """
    import ctypes, gc, json, signal, time
    from jobs import make_jobs
    from sapwood._core.util import standing_threads

    standing_threads.IDLE_SECONDS = 0.02

    class Usage(ctypes.Structure):
        _fields_ = [(f"field{k}", ctypes.c_size_t) for k in range(10)]

    libc = ctypes.CDLL(None)
    libc.mallinfo2.restype = Usage
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    sys.unraisablehook = lambda _: None  # an interrupt can land in a destructor

    def held_after(job, delays):
        n_stopped = 0
        for delay in delays:
            try:
                signal.setitimer(signal.ITIMER_REAL, delay)
                job()
                signal.setitimer(signal.ITIMER_REAL, 0)
            except KeyboardInterrupt:
                n_stopped += 1
        time.sleep(0.1)  # idle threads have ended by then
        gc.collect()
        getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
        usage = libc.mallinfo2()
        return usage.field4 + usage.field7, n_stopped  # mapped apart, and in the heap

    jobs, growth = make_jobs(3000), {}
    jobs["leaky"] = lambda: (libc.malloc(4096), time.sleep(0.01))
    for name, job in jobs.items():
        expected, start = job(), time.perf_counter()
        job()
        delays = np.linspace(0.01, 1, 10) * (time.perf_counter() - start) * INTERRUPTS
        held, n_stopped = held_after(job, delays)
        for _ in range(20):
            before, (held, more) = held, held_after(job, delays)
            n_stopped += more
            if held - before < 32 * len(delays):
                break
        growth[name] = [(held - before) / len(delays), n_stopped, job() == expected]
    print(json.dumps(growth))
"""


def test_under_any_cap_work_ends_in_memory_error_or_its_usual_result():
    outcomes = json.loads(run(UNDER_CAPS, **THRIFTY))
    assert list(outcomes) == list(make_jobs(100))
    for name, (*refused, last) in outcomes.items():
        assert (set(refused), last) == ({False}, True), name


@pytest.mark.parametrize("interrupts", [False, True])
def test_repeated_and_interrupted_work_leaks_nothing(interrupts):
    """Caches fill once, and a leak grows in every round."""
    script = GROWTH.replace("INTERRUPTS", str(interrupts))
    uncached = {"PYTHONMALLOC": "malloc", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    growth = json.loads(run(script, **uncached, **THRIFTY))
    assert growth.pop("leaky")[0] > 3000
    for name, (bytes_a_call, n_stopped, is_unchanged) in growth.items():
        assert bytes_a_call < 32, name  # the least that malloc gives
        assert bool(n_stopped) == interrupts, name
        assert is_unchanged, name
