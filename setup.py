"""Builds the Cython core. Everything else about the package is in pyproject.toml."""

import os
import sys
import tempfile
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CCompilerError

CORE = Path("src/sapwood/_core")
HEADERS = CORE / "util"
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
MSVC_FLAGS = ["/O2", "/fp:precise"]

# (compiler flags, linker flags), in the order they are tried. The second is Apple's clang.
UNIX_OPENMP = [(["-fopenmp"], ["-fopenmp"]), (["-Xpreprocessor", "-fopenmp"], ["-lomp"])]
MSVC_OPENMP = [(["/openmp"], [])]

OPENMP_PROBE = """
#include <omp.h>
#ifndef _OPENMP
#error OpenMP is off
#endif
int main(void) { return omp_get_max_threads() < 1; }
"""


class BuildCore(build_ext):
    """Chooses flags for the compiler at hand, and OpenMP if a small program builds with it."""

    def build_extensions(self) -> None:
        msvc = self.compiler.compiler_type == "msvc"
        wanted = not os.environ.get("SAPWOOD_NO_OPENMP")
        choices = (MSVC_OPENMP if msvc else UNIX_OPENMP) if wanted else []
        openmp = next((flags for flags in choices if self.probe(*flags)), None)
        if openmp is None:
            print("sapwood: no OpenMP; this build will use one thread.", file=sys.stderr)
        for extension in self.extensions:
            extension.extra_compile_args = list(MSVC_FLAGS if msvc else UNIX_FLAGS)
            if os.environ.get("SAPWOOD_PORTABLE"):
                extension.define_macros.append(("SAPWOOD_PORTABLE", None))
            if openmp and extension.name == THREADS:
                extension.extra_compile_args += openmp[0]
                extension.extra_link_args = list(openmp[1])
            if CHECKED:
                extension.extra_compile_args += [*SANITIZERS, "-O1", "-g1"]
                extension.extra_link_args += SANITIZERS
        self.parallel = self.parallel or os.cpu_count()
        super().build_extensions()

    def probe(self, compile_flags: list[str], link_flags: list[str]) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "probe.c")
            source.write_text(OPENMP_PROBE)
            try:
                objects = self.compiler.compile(
                    [str(source)], output_dir=folder, extra_postargs=compile_flags
                )
                self.compiler.link_executable(
                    objects, "probe", output_dir=folder, extra_postargs=link_flags
                )
            except CCompilerError:
                return False
        return True


extensions = [Extension(SHARED_UTILITY, [(CORE / "_cyutility.c").as_posix()])]
extensions += [
    Extension(
        f"sapwood._core.{source.parent.name}.{source.stem}",
        [source.as_posix()],
        include_dirs=[str(HEADERS)],
        depends=sorted(map(str, HEADERS.glob("*.h"))),
    )
    for source in sorted(CORE.glob("*/*.pyx"))
]

setup(
    ext_modules=cythonize(
        extensions,
        include_path=["src"],
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=SHARED_UTILITY,
    ),
    cmdclass={"build_ext": BuildCore},
)
