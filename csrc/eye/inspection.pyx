# The second half of the third stage: one round of the inspector. fastiris/eye/inspector.py says what it looks for.
#
# The network reads a row of square patches: an overview, a wide view, fine views of the iris, and a pair of spectra.
# The views before that, which are cut side by side and filtered together, end in a fine one of the pupil.

cimport cython
from libc.math cimport M_PI, fabsf, fmod
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from common.arithmetic cimport quick_log
from common.arrays cimport Arrays, extent, require
from common.matrices cimport multiply_matrices
from common.scratch cimport Scratch
from common.separable cimport Taps, borrow_taps, filter_plane
from eye.geometry cimport Boundary, Point, grid_around, point, polar, read_boundary, squeezed
from eye.network cimport Network
from eye.pyramid cimport Levels


cdef enum:
    PATCH_SIDE = 48
    PATCH_SIZE = PATCH_SIDE * PATCH_SIDE
    HALF_PATCH = PATCH_SIDE // 2
    IRIS_PATCHES = 3
    VIEWS = 1 + IRIS_PATCHES + 1
    VIEWS_WIDTH = VIEWS * PATCH_SIDE
    PATCHES = VIEWS + 1
    PATCHES_WIDTH = PATCHES * PATCH_SIDE
    INSPECTED_SECTORS = 32


cdef struct InspectorRule:  # fastiris/eye/inspector.py explains the fields
    double overview_scale, wide_scale, fine_scale, nearly_clearest
    float black_offset, faint_detail, faint_power, slope_removed


cdef struct PatchPlaces:  # in the image
    double iris_radius
    Point overview
    Point views[VIEWS]


cdef void copy_columns(const float* source, Py_ssize_t source_width, Py_ssize_t count, Py_ssize_t width,
                       float* out) noexcept nogil:
    """Copy `count` columns of a patch's height, into a picture that is `width` wide."""
    cdef Py_ssize_t y
    for y in range(PATCH_SIDE):
        memcpy(out + y * width, source + y * source_width, count * sizeof(float))


@cython.final
cdef class Inspector:
    """fastiris/eye/inspector.py explains the arguments."""
    cdef Arrays arrays
    cdef Network network
    cdef InspectorRule rule
    cdef const int32_t* patch_kinds
    cdef const float* iris_places
    cdef const float* wide_places  # [round, x or y]
    cdef Py_ssize_t rounds
    cdef Taps background, strength
    cdef const float* waves_across
    cdef const float* waves_down

    def __cinit__(self, Network network not None, InspectorRule rule, patch_kinds, iris_places, wide_places, background,
                  strength, waves_across, waves_down):
        self.arrays = Arrays()
        self.network = network
        self.rule = rule
        self.patch_kinds = self.arrays.ints(patch_kinds, PATCHES)
        self.iris_places = self.arrays.floats(iris_places, IRIS_PATCHES)
        self.rounds = extent(wide_places, 0)
        self.wide_places = self.arrays.floats(wide_places, 2 * self.rounds)
        self.background = borrow_taps(self.arrays, background)
        self.strength = borrow_taps(self.arrays, strength)
        self.waves_across = self.arrays.floats(waves_across, PATCH_SIZE)
        self.waves_down = self.arrays.floats(waves_down, 2 * PATCH_SIZE)
        require(PATCH_SIDE % network.side_multiple == 0, "a network that can read a patch")
        cdef int patch
        for patch in range(PATCHES):
            require(0 <= self.patch_kinds[patch] < network.channels // 2, "a pair of outputs for each kind of patch")

    cdef int choose_places(self, found, shown, Py_ssize_t round_number, PatchPlaces* places) except -1:
        """The iris's patches are spread evenly over the clear sectors. Each round takes the gaps that are left."""
        require(0 <= round_number < self.rounds, "a round that has a wide place")
        cdef Arrays arrays = Arrays()
        cdef const float* amounts = arrays.floats(shown, INSPECTED_SECTORS)
        cdef Boundary pupil = read_boundary(found.pupil)
        cdef Boundary iris = read_boundary(found.iris)
        cdef double tilt = <double>found.tilt_deg * M_PI / 180
        cdef double radius = iris.terms[0]
        cdef double progress = round_number / <double>self.rounds
        cdef const float* wide = self.wide_places + 2 * round_number
        places.iris_radius = radius
        places.overview = iris.centre
        places.views[0] = iris.centre + point(wide[0] * radius, wide[1] * radius)
        places.views[VIEWS - 1] = pupil.centre + polar(pupil.terms[0] / 3, 2 * M_PI * progress)

        cdef int clear[INSPECTED_SECTORS]
        cdef int clear_count = 0
        cdef float clearest = 0
        cdef int sector, number
        cdef double share, angle
        for sector in range(INSPECTED_SECTORS):
            clearest = max(clearest, amounts[sector])
        for sector in range(INSPECTED_SECTORS):
            if amounts[sector] >= self.rule.nearly_clearest * clearest:
                clear[clear_count] = sector
                clear_count += 1
        require(clear_count > 0, "an amount of iris for each sector")
        for number in range(IRIS_PATCHES):
            share = (number + fmod(0.5 + progress, 1)) / IRIS_PATCHES
            angle = (clear[<int>(share * clear_count)] + 0.5) * 2 * M_PI / INSPECTED_SECTORS + tilt
            places.views[1 + number] = iris.centre + squeezed(iris.squeeze,
                                                              polar(self.iris_places[number] * radius, -angle))
        return 0

    cdef int read_detail(self, Levels levels, const PatchPlaces* places, Scratch scratch,
                         float* detail) except -1 nogil:
        """The views' local contrast over its own strength, so that faint dots show well even beside an edge."""
        cdef Py_ssize_t size = VIEWS * PATCH_SIZE
        cdef void* mark = scratch.mark()
        cdef float* sizes = scratch.floats(size)
        cdef float* smoothed = scratch.floats(size)
        cdef float black_offset = self.rule.black_offset
        cdef float faint_detail = self.rule.faint_detail
        cdef float patch[PATCH_SIZE]
        cdef double step_px
        cdef Py_ssize_t view, i
        for view in range(VIEWS):
            step_px = places.iris_radius / (self.rule.fine_scale if view else self.rule.wide_scale)
            levels.cut_view(grid_around(places.views[view], step_px, PATCH_SIDE, PATCH_SIDE), PATCH_SIDE, PATCH_SIDE,
                            step_px, scratch, patch)
            copy_columns(patch, PATCH_SIDE, PATCH_SIDE, VIEWS_WIDTH, detail + view * PATCH_SIDE)
        for i in range(size):
            detail[i] = quick_log(detail[i] + black_offset)
        filter_plane(detail, PATCH_SIDE, VIEWS_WIDTH, self.background, self.background, False, scratch, smoothed)
        for i in range(size):
            detail[i] -= smoothed[i]
            sizes[i] = fabsf(detail[i])
        filter_plane(sizes, PATCH_SIDE, VIEWS_WIDTH, self.strength, self.strength, False, scratch, smoothed)
        for i in range(size):
            detail[i] /= smoothed[i] + faint_detail
        scratch.free_since(mark)
        return 0

    cdef void add_power(self, const float* view, float weight, float* out) noexcept nogil:
        """Add half of a view's power spectrum to half of a patch."""
        cdef float across[PATCH_SIZE]
        cdef float both_ways[2 * PATCH_SIZE]  # [cosine or sine down, frequency down, the same across]
        cdef const float* cosines
        cdef const float* sines
        cdef float real, imaginary
        cdef Py_ssize_t y, x
        multiply_matrices(view, VIEWS_WIDTH, self.waves_across, PATCH_SIDE, PATCH_SIDE, PATCH_SIDE, across)
        multiply_matrices(self.waves_down, PATCH_SIDE, across, 2 * PATCH_SIDE, PATCH_SIDE, PATCH_SIDE, both_ways)
        for y in range(PATCH_SIDE):
            cosines = both_ways + y * PATCH_SIDE
            sines = cosines + PATCH_SIZE
            for x in range(HALF_PATCH):
                real = cosines[x] - sines[HALF_PATCH + x]
                imaginary = cosines[HALF_PATCH + x] + sines[x]
                out[y * PATCH_SIDE + x] += weight * (real * real + imaginary * imaginary)

    cdef int read_spectra(self, const float* detail, Scratch scratch, float* spectra) except -1 nogil:
        """Half of the pupil's log power spectrum, beside half of the iris's. Even a faint grid of dots gives peaks.

        A lens leaves its peaks in the iris alone. Those of a printer, a screen or the camera itself are in both.
        """
        cdef float smoothed[PATCH_SIZE]
        cdef float faint_power = self.rule.faint_power
        cdef float slope_removed = self.rule.slope_removed
        cdef Py_ssize_t view, i
        memset(spectra, 0, PATCH_SIZE * sizeof(float))
        self.add_power(detail + (VIEWS - 1) * PATCH_SIDE, 1, spectra)
        for view in range(1, 1 + IRIS_PATCHES):
            self.add_power(detail + view * PATCH_SIDE, 1.0 / IRIS_PATCHES, spectra + HALF_PATCH)
        for i in range(PATCH_SIZE):
            spectra[i] = quick_log(spectra[i] + faint_power)
        filter_plane(spectra, PATCH_SIDE, PATCH_SIDE, self.strength, self.strength, False, scratch, smoothed)
        for i in range(PATCH_SIZE):
            spectra[i] -= slope_removed * smoothed[i]
        return 0

    cdef int cut_patches(self, Levels levels, const PatchPlaces* places, Scratch scratch, float* row) except -1 nogil:
        """The overview keeps its grey levels, and is not smoothed: ink is never black, and a printed glint is dull."""
        cdef void* mark = scratch.mark()
        cdef float* patch = scratch.floats(PATCH_SIZE)
        cdef float* detail = scratch.floats(VIEWS * PATCH_SIZE)
        cdef double step_px = places.iris_radius / self.rule.overview_scale
        cdef Py_ssize_t i
        levels.cut_view(grid_around(places.overview, step_px, PATCH_SIDE, PATCH_SIDE), PATCH_SIDE, PATCH_SIDE,
                        places.iris_radius / self.rule.fine_scale, scratch, patch)
        for i in range(PATCH_SIZE):
            patch[i] = patch[i] / <float>64 - <float>2
        copy_columns(patch, PATCH_SIDE, PATCH_SIDE, PATCHES_WIDTH, row)

        self.read_detail(levels, places, scratch, detail)
        copy_columns(detail, VIEWS_WIDTH, VIEWS_WIDTH - PATCH_SIDE, PATCHES_WIDTH, row + PATCH_SIDE)
        self.read_spectra(detail, scratch, patch)
        copy_columns(patch, PATCH_SIDE, PATCH_SIDE, PATCHES_WIDTH, row + PATCHES_WIDTH - PATCH_SIDE)
        scratch.free_since(mark)
        return 0

    cdef double pooled(self, const float* answers, int output) noexcept nogil:
        """The sum, over the patches, of the mean of one of each patch's own pair of outputs."""
        cdef Py_ssize_t cells = PATCH_SIDE // self.network.cell_px  # along a patch's side
        cdef Py_ssize_t y, x
        cdef double total = 0
        for y in range(cells):
            for x in range(PATCHES * cells):
                total += answers[2 * self.patch_kinds[x // cells] + output]
                answers += self.network.channels
        return total / (cells * cells)

    def logits(self, Levels levels not None, found, shown, Py_ssize_t round_number):
        """For paper and for a lens."""
        cdef Scratch scratch = Scratch()
        cdef float* row = scratch.floats(PATCHES * PATCH_SIZE)
        cdef const float* answers
        cdef PatchPlaces places
        self.choose_places(found, shown, round_number, &places)
        with nogil:
            self.cut_patches(levels, &places, scratch, row)
            answers = self.network.run(row, PATCH_SIDE, PATCHES_WIDTH, scratch)
        return self.pooled(answers, 0), self.pooled(answers, 1)

    def patches(self, Levels levels not None, found, shown, Py_ssize_t round_number, out):
        """Fill in the row of patches that `logits` shows to the network."""
        cdef Arrays arrays = Arrays()
        cdef PatchPlaces places
        self.choose_places(found, shown, round_number, &places)
        self.cut_patches(levels, &places, Scratch(), arrays.floats_to_fill(out, PATCHES * PATCH_SIZE))
