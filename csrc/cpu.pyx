"""Which tiers this CPU can run. Compiled for the baseline, so it loads anywhere."""

cdef extern from "common/simd.h":
    const char* cpu_tiers()


def tiers():
    return cpu_tiers().decode().split()
