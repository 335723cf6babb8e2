"""Compile csrc/ once for each instruction-set tier of the target architectures.

Each .pyx file in a folder of csrc/ is a complete Cython module, which cimports what it uses. They are built as one
module all the same, since each would otherwise bring its own copy of Cython's support code, for every tier.
"""

import os
import re
import sys
import sysconfig
from graphlib import TopologicalSorter
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CSRC = Path("csrc")
JOINED = Path("build", "joined")
OWN_CIMPORT = re.compile(r"^from (common|eye|matching|papers)\.(\w+) cimport (?:\([^)]*\)|.*)", re.MULTILINE)
C_FUNCTION = re.compile(r"^static (?:CYTHON_INLINE )?(?P<type>[\w *]*[ *])(?P<name>_\w+)\(", re.MULTILINE)
SIZE_MACROS = """
#define NOT_INLINED __attribute__((noinline))
#ifdef __clang__
#define FOR_SIZE __attribute__((noinline, minsize))
#else
#define FOR_SIZE __attribute__((noinline, optimize("Os")))
#endif
"""

X86_TIERS = {
    "popcnt": "-msse4.2 -mpopcnt",
    "avx2": "-mavx2 -mfma -mpopcnt -mbmi",
    "avx512": "-mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vpopcntdq -mavx512vnni -mfma -mpopcnt -mbmi",
}
# Neither math flag changes a result: they let square roots and comparisons be vectorised.
COMMON_FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-fno-wrapv", "-Wno-unused-function"]
# What must be inlined is declared so. A few of the marks of `compile_glue_for_size` contradict Cython's own.
COMMON_FLAGS += ["-fno-inline-functions", "-Wno-attributes"]
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "binding": False,  # plain built-in functions are smaller, and only fastiris.kernels calls them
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
    # The names of the functions would be a tenth of each tier. A sanitizer's reports need them, and macOS has no -s.
    keeps_names = "-fsanitize" in os.environ.get("CFLAGS", "") or sys.platform == "darwin"
    link_flags = [] if keeps_names else ["-s"]
    if sysconfig.get_platform() in ("win-amd64", "win-arm64"):
        flags = [*flags, "-DMS_WIN64"]
        link_flags.append("-static")  # users have none of the compiler's DLLs
        if "clang" not in os.environ.get("CC", ""):
            # GCC spills AVX registers with aligned moves to a stack that it cannot align on Windows (its bug 54412).
            flags.append("-Wa,-muse-unaligned-vector-move")
    return Extension(
        f"fastiris.kernels.{name}",
        [source],
        include_dirs=["csrc"],
        depends=["setup.py", *sorted(path.as_posix() for path in CSRC.rglob("*.*"))],
        extra_compile_args=COMMON_FLAGS + flags,
        extra_link_args=link_flags,
    )


def write_if_changed(path: Path, text: str) -> None:
    """A file that stays the same keeps its date, so that nothing is built again because of it."""
    if not path.exists() or path.read_text("utf-8") != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")


def join_files(name: str, sources: list[Path]) -> None:
    """Write a file that includes copies of the sources, less their cimports of each other, which it makes needless."""
    includes = []
    for source in sources:
        copy = source.relative_to(CSRC)
        # The line breaks stay, so that a compiler's message gives the right line of the source.
        text = OWN_CIMPORT.sub(lambda cimport: "\n" * cimport[0].count("\n"), source.read_text("utf-8"))
        write_if_changed(JOINED / copy, text)
        includes.append(f'include "{copy.as_posix()}"\n')
    write_if_changed(JOINED / name, "".join(includes))


def join_kernels() -> str:
    """Join all kernels into the module `core`, and return its source. A .pxd file follows those that it cimports."""
    needs = {}
    for declarations in sorted(CSRC.glob("*/*.pxd")):
        cimported = OWN_CIMPORT.findall(declarations.read_text("utf-8"))
        needs[declarations] = [CSRC / folder / f"{name}.pxd" for folder, name in cimported]
    join_files("core.pxd", list(TopologicalSorter(needs).static_order()))
    join_files("core.pyx", sorted(CSRC.glob("*/*.pyx")))
    return (JOINED / "core.pyx").as_posix()


def compile_glue_for_size(source: str) -> str:
    """Mark the functions in Cython's C that only pass Python's objects around, which would be half of each tier.

    The kernels are kept apart from them, since a function that is inlined is compiled like its caller.
    """
    if "__pyx_f_4core" not in source or "__pyx_pf_4core" not in source:
        return source  # this Cython names its functions otherwise, so the kernels could be taken for glue

    def marked(declaration: re.Match[str]) -> str:
        name = declaration["name"]
        if name.startswith(("__pyx_f_4core", "__pyx_fuse")):  # a cdef function
            return declaration[0]
        is_kernel = name.startswith("__pyx_pf_4core") and not name.endswith("__cinit__")  # the body of a def
        return f"static {'NOT_INLINED' if is_kernel else 'FOR_SIZE'} {declaration['type']}{name}("

    return SIZE_MACROS + C_FUNCTION.sub(marked, source)


def tier_extension(tier: str, flags: list[str]) -> Extension:
    """Cython runs once, which halves the build: a tier is a C file that includes its output under another name."""
    stub = Path("build", "tiers", f"_{tier}.c")
    write_if_changed(stub, f'#define PyInit_core PyInit__{tier}\n#include "../joined/small.c"\n')
    return extension(f"_{tier}", stub.as_posix(), [f"-DTIER_{tier.upper()}", *flags])


def main() -> None:
    cythonize([Extension("core", [join_kernels()])], include_path=[str(JOINED)], compiler_directives=DIRECTIVES)
    write_if_changed(JOINED / "small.c", compile_glue_for_size((JOINED / "core.c").read_text("utf-8")))
    [cpu] = cythonize([extension("_cpu", "csrc/cpu.pyx", [])], build_dir="build", compiler_directives=DIRECTIVES)
    compiler_flags = os.environ.get("ARCHFLAGS") or sysconfig.get_config_var("CFLAGS") or ""
    chosen = tiers(sysconfig.get_platform(), re.findall(r"-arch\s+(\w+)", compiler_flags))
    build = {"parallel": os.cpu_count()}
    if sys.platform == "win32":
        build["compiler"] = "mingw32"  # simd.h needs the vector types of GCC or Clang
    modules = [tier_extension(tier, flags) for tier, flags in chosen.items()]
    setup(ext_modules=[*modules, cpu], options={"build_ext": build})


if __name__ == "__main__":
    main()
