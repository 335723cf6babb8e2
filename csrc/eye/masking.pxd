# What hides the iris in a strip: lids, lashes and glare.

from libc.stdint cimport uint8_t

from common.scratch cimport Scratch
from eye.strip cimport Contrast


cdef struct MaskRule:  # fastiris/eye/normalization.py explains the fields
    float least_opening, most_lashes, most_glare
    float darkest, darkest_per_lash, least_darkest
    float brightest, brightest_per_glare, least_brightest


cdef int mask_strip(Contrast contrast, const float* logs, float* maps, MaskRule rule, Scratch scratch,
                    uint8_t* mask) except -1 nogil
