# The mirror that an enlargement leaves in the spectra of lines across an eye; fastiris/eye/enlargement.py explains it.
#
# Spectra are [wave, real or imaginary part, line], so that a vector holds one number of several lines.

cimport cython
from libc.math cimport sqrtf

from common.arithmetic cimport dot, round_up, sum_of_floats
from common.arrays cimport Arrays, extent, require
from common.matrices cimport MATRIX_ROW_BLOCK, multiply_matrices
from common.scratch cimport Scratch
from common.separable cimport Taps, borrow_taps
from common.simd cimport FLOATS, all_f32, load_f32, vf32
from eye.geometry cimport Point
from eye.pyramid cimport Levels
from eye.rays cimport Rays, sample_along


cdef enum:
    FIRST_SLOW_WAVE = 3  # the waves that tell how strong the picture's own are
    SLOW_WAVES = 9


cdef struct Phases:
    float* parts
    Py_ssize_t waves, lines
    Py_ssize_t pitch  # the lines, and zeros up to a whole vector


cdef float mirror_strength(Phases phases, Py_ssize_t count, double width) noexcept nogil:
    """The size of the mean product of the phases of two waves that add up to `count`, within a width of each other."""
    cdef vf32 real = all_f32(0)
    cdef vf32 imaginary = all_f32(0)
    cdef vf32 slow_real, slow_imaginary, fast_real, fast_imaginary
    cdef const float* slow
    cdef const float* fast
    cdef Py_ssize_t pairs = 0
    cdef Py_ssize_t faster, slower, i
    for faster in range(count // 2 + 1, min(count + 1, phases.waves)):
        slower = count - faster
        if faster - slower > width * count:
            break
        pairs += 1
        slow = phases.parts + 2 * slower * phases.pitch
        fast = phases.parts + 2 * faster * phases.pitch
        for i in range(phases.pitch // FLOATS):
            slow_real = load_f32(slow + i * FLOATS)
            slow_imaginary = load_f32(slow + phases.pitch + i * FLOATS)
            fast_real = load_f32(fast + i * FLOATS)
            fast_imaginary = load_f32(fast + phases.pitch + i * FLOATS)
            real += slow_real * fast_real - slow_imaginary * fast_imaginary
            imaginary += slow_real * fast_imaginary + slow_imaginary * fast_real
    cdef float real_sum = sum_of_floats(real)
    cdef float imaginary_sum = sum_of_floats(imaginary)
    return sqrtf(real_sum * real_sum + imaginary_sum * imaginary_sum) / (pairs * phases.lines)


@cython.final
cdef class MirrorFinder:
    """`transform` is [wave, part, point], for the points `along` a line. The lines lie `aside` of the centre."""
    cdef Arrays arrays
    cdef const float* transform
    cdef const float* along
    cdef const float* aside
    cdef Py_ssize_t waves, points, most_lines, first_count, counts
    cdef Taps surroundings
    cdef float faint

    def __cinit__(self, transform, along, aside, Py_ssize_t first_count, Py_ssize_t counts, surroundings, float faint):
        self.arrays = Arrays()
        self.waves = extent(transform, 0)
        self.points = extent(along, 0)
        self.most_lines = extent(aside, 0)
        self.transform = self.arrays.floats(transform, 2 * self.waves * self.points)
        self.along = self.arrays.floats(along, self.points)
        self.aside = self.arrays.floats(aside, self.most_lines)
        self.first_count = first_count
        self.counts = counts
        self.surroundings = borrow_taps(self.arrays, surroundings)
        self.faint = faint
        require(2 * self.waves % MATRIX_ROW_BLOCK == 0, "a multiple of four waves")
        require(self.waves >= FIRST_SLOW_WAVE + SLOW_WAVES, "all the slow waves")
        require(first_count > 0 and counts >= self.surroundings.count, "enough positive counts")

    cdef int read_spectra(self, Levels levels, Point centre, double span_px, bint downwards, Scratch scratch,
                          Phases spectra) except -1 nogil:
        cdef Py_ssize_t pitch = spectra.pitch
        cdef float* start = scratch.floats(2 * pitch)
        cdef float* course = scratch.floats(2 * pitch)
        cdef float* profiles = scratch.floats(self.points * pitch)
        cdef double aside_px
        cdef Py_ssize_t line
        for line in range(pitch):
            aside_px = span_px * self.aside[min(line, spectra.lines - 1)]
            start[line] = centre.real + (aside_px if downwards else 0)
            start[pitch + line] = centre.imag + (0 if downwards else aside_px)
            course[line] = 0 if downwards else span_px
            course[pitch + line] = span_px if downwards else 0
        sample_along(levels.level(span_px / self.points), Rays(start=start, course=course, count=pitch), self.along,
                     self.points, profiles)
        multiply_matrices(self.transform, self.points, profiles, 2 * self.waves, self.points, pitch, spectra.parts)
        return 0

    cdef int keep_phases(self, Phases spectra, Scratch scratch) except -1 nogil:
        """Divide each wave by its strength, or by more if it is faint."""
        cdef Py_ssize_t pitch = spectra.pitch
        cdef float* strengths = scratch.floats(self.waves * pitch)
        cdef float* real
        cdef float* imaginary
        cdef float slow_total = 0
        cdef float gain
        cdef Py_ssize_t wave, line
        for wave in range(self.waves):
            real = spectra.parts + 2 * wave * pitch
            imaginary = real + pitch
            for line in range(pitch):
                strengths[wave * pitch + line] = sqrtf(real[line] * real[line] + imaginary[line] * imaginary[line])
        for wave in range(FIRST_SLOW_WAVE, FIRST_SLOW_WAVE + SLOW_WAVES):
            for line in range(spectra.lines):
                slow_total += strengths[wave * pitch + line]
        cdef float floor = self.faint * slow_total / (SLOW_WAVES * spectra.lines) + 1e-3
        for wave in range(self.waves):
            real = spectra.parts + 2 * wave * pitch
            imaginary = real + pitch
            for line in range(pitch):
                gain = <float>(<int>line < <int>spectra.lines) / (strengths[wave * pitch + line] + floor)
                real[line] *= gain
                imaginary[line] *= gain
        return 0

    def peaks(self, Levels levels not None, Point centre, double span_px, bint downwards, Py_ssize_t lines,
              double width, out):
        """Fill in how far a mirror of this width stands out from its surroundings at each count; return the highest."""
        require(0 < lines <= self.most_lines, "no more lines than have a place")
        cdef Arrays arrays = Arrays()
        cdef Py_ssize_t tried = self.counts - self.surroundings.count + 1
        cdef float* heights = arrays.floats_to_fill(out, tried)
        cdef Scratch scratch = Scratch()
        cdef Py_ssize_t pitch = round_up(lines, FLOATS)
        cdef Phases phases = Phases(parts=scratch.floats(2 * self.waves * pitch), waves=self.waves, lines=lines,
                                    pitch=pitch)
        cdef float* strengths = scratch.floats(self.counts)
        cdef float highest = -1
        cdef Py_ssize_t i
        with nogil:
            self.read_spectra(levels, centre, span_px, downwards, scratch, phases)
            self.keep_phases(phases, scratch)
            for i in range(self.counts):
                strengths[i] = mirror_strength(phases, self.first_count + i, width)
            for i in range(tried):
                heights[i] = dot(strengths + i, self.surroundings.weights, self.surroundings.count)
                highest = max(highest, heights[i])
        return highest
