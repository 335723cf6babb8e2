"""Importing this first holds fastiris and every rival to one thread, and to the same instruction set."""

import os

if os.environ.get("FASTIRIS_ISA") == "avx2":  # hold the rivals to AVX2 too; they read these when first imported
    os.environ.update(
        OPENBLAS_CORETYPE="Haswell",
        FAISS_SIMD_LEVEL="AVX2",
        NUMBA_CPU_NAME="haswell",
        NUMBA_CPU_FEATURES="+avx2,+fma,+popcnt,+bmi",
        OPENCV_CPU_DISABLE="AVX512F,AVX512-SKX,AVX512-ICL",
        NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL AVX512_SPR",
    )
else:
    os.environ.pop("OPENBLAS_CORETYPE", None)
    os.environ.pop("FAISS_SIMD_LEVEL", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", FASTIRIS_NUM_THREADS="1")
