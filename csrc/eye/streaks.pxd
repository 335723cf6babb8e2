# Streaks in a strip's texture.

from libc.stdint cimport uint8_t

from common.scratch cimport Scratch


cdef struct StreakRule:  # fastiris/eye/streaks.py explains the fields
    float level
    int least_length, margin, first_row, last_row
    double least_share
    int most_rounds


cdef int mask_streaks(const float* texture, StreakRule rule, Scratch scratch, uint8_t* mask) except -1 nogil
