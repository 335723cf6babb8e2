# One tier's module. Every function trusts its arguments: fastiris/kernels checks them and allocates the results.
# Each file below names the files that it needs, which come before it. The C library's names are imported here for all.

cimport cython
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport INFINITY, fabsf, log2, sqrtf
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t, uintptr_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset, strcmp

cdef extern from *:
    """
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    """

include "simd.pxi"
include "support.pxi"
include "gabor.pxi"
include "texton.pxi"
include "box.pxi"
include "chi_square.pxi"
include "scoring.pxi"
include "bits.pxi"
include "hamming.pxi"
include "slices.pxi"
include "slice_plan.pxi"
include "slice_sums.pxi"
include "hamming_sliced.pxi"
include "sieve.pxi"
include "short.pxi"
include "pyramid.pxi"
include "rays.pxi"
include "separable.pxi"
include "iris_code.pxi"
include "products.pxi"
include "background.pxi"
include "spectrum.pxi"
include "curves.pxi"
include "network.pxi"
include "strip.pxi"
include "correlate.pxi"
include "streaks.pxi"
include "sectors.pxi"
include "elastic.pxi"
include "checksum.pxi"
