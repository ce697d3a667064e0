"""Builds the Cython core. Everything else about the package is in pyproject.toml."""

import multiprocessing
import os
import sysconfig
import tempfile
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CCompilerError

CORE = Path("src/sapwood/_core")
VECTOR = CORE / "vector"
THREADS = "sapwood._core.util.parallel"
SHARED_UTILITY = "sapwood._core._cyutility"

# A build for tests, which stops at the first bad index, bad address or undefined operation.
CHECKED = bool(os.environ.get("SAPWOOD_CHECKED"))
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": CHECKED,
    "wraparound": False,
    "initializedcheck": CHECKED,
    "cdivision": True,
    "autotestdict": False,
    "auto_pickle": False,
}

# Scores must round alike on every CPU, so multiplications and additions are never fused.
UNIX_FLAGS = ["-O3", "-ffp-contract=off", "-fno-math-errno", "-fno-wrapv", "-g0"]
MSVC_FLAGS = ["/O2", "/fp:precise", "/std:c11"]

# Only GCC's OpenMP is used. With LLVM's a forked child hangs, and on macOS a second copy of it,
# beside scikit-learn's, crashes. Other builds run the same tasks on threads of their own.
OPENMP_FLAGS = ["-fopenmp"]
OPENMP_PROBE = """
#if !defined(_OPENMP) || !defined(__GNUC__) || defined(__clang__) || defined(__APPLE__)
#error Only the OpenMP of GCC is used
#endif
#include <omp.h>
int main(void) { return omp_get_max_threads() < 1; }
"""

# One build serves Python 3.11 and all later ones, but for those without the GIL.
IS_ABI3 = not sysconfig.get_config_var("Py_GIL_DISABLED")


class BuildCore(build_ext):
    """Chooses flags for the compiler at hand, and OpenMP if a small program builds with it."""

    def build_extensions(self) -> None:
        is_msvc = self.compiler.compiler_type == "msvc"
        has_openmp = not (is_msvc or os.environ.get("SAPWOOD_NO_OPENMP")) and self.probe_openmp()
        for extension in self.extensions:
            extension.extra_compile_args = list(MSVC_FLAGS if is_msvc else UNIX_FLAGS)
            if has_openmp and extension.name == THREADS:
                extension.extra_compile_args += OPENMP_FLAGS
                extension.extra_link_args = list(OPENMP_FLAGS)
            if CHECKED:
                extension.extra_compile_args += [*SANITIZERS, "-O1", "-g1"]
                extension.extra_link_args += SANITIZERS
        self.parallel = self.parallel or os.cpu_count()
        super().build_extensions()

    def probe_openmp(self) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "probe.c")
            source.write_text(OPENMP_PROBE)
            try:
                objects = self.compiler.compile(
                    [str(source)], output_dir=folder, extra_postargs=OPENMP_FLAGS
                )
                self.compiler.link_executable(
                    objects, "probe", output_dir=folder, extra_postargs=OPENMP_FLAGS
                )
            except CCompilerError:
                return False
        return True


def extension(name: str, sources: list[Path]) -> Extension:
    return Extension(
        name,
        [source.as_posix() for source in sources],
        include_dirs=[str(VECTOR)],
        depends=sorted(map(str, VECTOR.glob("*.h"))),
        define_macros=[("Py_LIMITED_API", "0x030B0000")] if IS_ABI3 else [],
        py_limited_api=IS_ABI3,
    )


extensions = [extension(SHARED_UTILITY, [CORE / "_cyutility.c"])]
for source in sorted(CORE.glob("*/*.pyx")):
    kernels = sorted(VECTOR.glob("for_*.c")) if source.parent == VECTOR else []
    name = f"sapwood._core.{source.parent.name}.{source.stem}"
    extensions.append(extension(name, [source, *kernels]))

setup(
    ext_modules=cythonize(
        extensions,
        include_path=["src"],
        # A process that is not forked would run this file again.
        nthreads=os.cpu_count() if multiprocessing.get_start_method() == "fork" else 0,
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=SHARED_UTILITY,
    ),
    cmdclass={"build_ext": BuildCore},
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if IS_ABI3 else {},
)
