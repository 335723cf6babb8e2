"""Compile csrc/ once for each instruction-set tier of the target architectures."""

import os
import re
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

X86_TIERS = {
    "popcnt": "-msse4.2 -mpopcnt",
    "avx2": "-mavx2 -mfma -mpopcnt -mbmi",
    "avx512": "-mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vpopcntdq -mavx512vnni -mfma -mpopcnt -mbmi",
}
# Neither math flag changes a result: they let square roots and comparisons be vectorised.
COMMON_FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-fno-wrapv", "-Wno-unused-function"]
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "freethreading_compatible": True,  # the modules keep no state, and each call has working memory of its own
}


def tiers(platform: str, architectures: list[str]) -> dict[str, list[str]]:
    """Each tier's flags, for a platform as `sysconfig` names it and the ``-arch`` options of a macOS compiler."""
    targets = set(architectures or platform.lower().split("-")[-1:])
    found: dict[str, list[str]] = {"portable": []}
    if targets & {"x86_64", "amd64", "universal2"}:
        only_for_x86 = ["-Xarch_x86_64"] if len(targets) > 1 else []
        for tier, flags in X86_TIERS.items():
            found[tier] = [word for flag in flags.split() for word in (*only_for_x86, flag)]
    if targets & {"aarch64", "arm64", "universal2"}:
        found["neon"] = []
    return found


def extension(name: str, source: str, flags: list[str]) -> Extension:
    link_flags = []
    if sysconfig.get_platform() in ("win-amd64", "win-arm64"):
        flags, link_flags = [*flags, "-DMS_WIN64"], ["-static"]  # users have none of the compiler's DLLs
        if "clang" not in os.environ.get("CC", ""):
            # GCC spills AVX registers with aligned moves to a stack that it cannot align on Windows (its bug 54412).
            flags.append("-Wa,-muse-unaligned-vector-move")
    return Extension(
        f"fastiris.kernels.{name}",
        [source],
        include_dirs=["csrc"],
        depends=["setup.py", *sorted(path.as_posix() for path in Path("csrc").iterdir())],
        extra_compile_args=COMMON_FLAGS + flags,
        extra_link_args=link_flags,
    )


def tier_extension(tier: str, flags: list[str]) -> Extension:
    """Cython runs once, which halves the build: a tier is a C file that includes its output under another name."""
    stub = Path("build", "tiers", f"_{tier}.c")
    if not stub.exists():
        stub.parent.mkdir(parents=True, exist_ok=True)
        stub.write_text(f'#define PyInit_core PyInit__{tier}\n#include "../csrc/core.c"\n')
    return extension(f"_{tier}", stub.as_posix(), [f"-DTIER_{tier.upper()}", *flags])


def main() -> None:
    sources = [extension("_cpu", "csrc/cpu.pyx", []), extension("core", "csrc/core.pyx", [])]
    cpu, _ = cythonize(sources, build_dir="build", compiler_directives=DIRECTIVES)
    compiler_flags = os.environ.get("ARCHFLAGS") or sysconfig.get_config_var("CFLAGS") or ""
    chosen = tiers(sysconfig.get_platform(), re.findall(r"-arch\s+(\w+)", compiler_flags))
    build = {"parallel": os.cpu_count()}
    if sys.platform == "win32":
        build["compiler"] = "mingw32"  # simd.h needs the vector types of GCC or Clang
    setup(ext_modules=[*map(tier_extension, chosen, chosen.values()), cpu], options={"build_ext": build})


if __name__ == "__main__":
    main()
