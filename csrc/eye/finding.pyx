# The first stage of an extraction: where in a thumbnail of the frame the finder network sees eyes.
#
# The thumbnail is cut into overlapping tiles. Each cell of a tile that sees an eye casts a vote, and the votes around
# the surest one are averaged into a sighting.

cimport cython
from libc.math cimport M_PI, ceil, exp, fabs

from common.arrays cimport require
from common.scratch cimport Scratch
from eye.geometry cimport Placement, Point, Tilt, grid_around, place, point, read_tilt, wrapped_angle
from eye.network cimport Exposure, Network, standardise_view
from eye.pyramid cimport Levels


cdef struct FinderRule:  # fastiris/eye/finding.py explains the fields
    int largest_tile, tile_overlap, most_sightings
    double overhang, least_logit, same_eye


cdef struct FinderAnswer:  # of one cell; lengths are in cells
    float open_logit, closed_logit
    float right, down  # from the cell's centre to the eye's
    float log_radius
    float tilt[4]


cdef struct Sighting:
    Point centre
    double radius, tilt
    bint is_open
    double logit, way_up


cdef struct Tiling:  # along one side of the frame
    Py_ssize_t count
    Py_ssize_t side  # of a tile, in the thumbnail's pixels
    double first_px, pitch_px  # of the tiles' centres, in the image


cdef Sighting read_sighting(sighting) except *:
    return Sighting(centre=sighting.centre, radius=sighting.radius, tilt=sighting.tilt, is_open=sighting.is_open,
                    logit=sighting.logit, way_up=sighting.way_up)


cdef tuple sighting_fields(Sighting sighting):
    """The arguments of the Python class."""
    return sighting.centre, sighting.radius, sighting.tilt, sighting.is_open, sighting.logit, sighting.way_up


cdef Sighting inverted(Sighting sighting) noexcept nogil:
    """The same eye, the other way up."""
    sighting.tilt = wrapped_angle(sighting.tilt + M_PI)
    sighting.way_up = -sighting.way_up
    return sighting


def inverted_sighting(sighting):
    """`inverted`, for Python."""
    return sighting_fields(inverted(read_sighting(sighting)))


cdef Py_ssize_t surest_vote(const Sighting* votes, Py_ssize_t count) noexcept nogil:
    """An open eye comes before any closed one."""
    cdef Py_ssize_t best = 0
    cdef Py_ssize_t i
    for i in range(count):
        if votes[i].is_open != votes[best].is_open:
            if votes[i].is_open:
                best = i
        elif votes[i].logit > votes[best].logit:
            best = i
    return best


cdef Sighting mean_vote(Sighting best, const Sighting* votes, Py_ssize_t count) noexcept nogil:
    """The mean of the votes within half a radius of the best, each weighted by its chance of being an eye."""
    cdef Point centre = 0
    cdef double radius = 0
    cdef double tilt = 0
    cdef double way_up = 0
    cdef double total = 0
    cdef double chance
    cdef Sighting vote
    cdef Py_ssize_t i
    for i in range(count):
        vote = votes[i]
        if abs(vote.centre - best.centre) > best.radius / 2:
            continue
        if fabs(vote.tilt - best.tilt) > M_PI / 2:  # an eye on its side gets votes for both ways up
            vote = inverted(vote)
        chance = 1 / (1 + exp(-vote.logit))
        total += chance
        centre += chance * vote.centre
        radius += chance * vote.radius
        tilt += chance * vote.tilt
        way_up += chance * vote.way_up
    return Sighting(centre=centre * (1 / total), radius=radius / total, tilt=tilt / total, is_open=best.is_open,
                    logit=best.logit, way_up=way_up / total)


@cython.final
cdef class Finder:
    cdef Network network
    cdef Exposure exposure
    cdef FinderRule rule

    def __cinit__(self, Network network not None, Exposure exposure, FinderRule rule):
        require(network.side_multiple % 4 == 0, "a finder that reads multiples of 16 pixels")
        require(0 <= rule.tile_overlap < rule.largest_tile, "tiles that are larger than their overlap")
        self.network = network
        self.exposure = exposure
        self.rule = rule

    cdef Tiling tiling(self, Py_ssize_t side_px, double step_px) noexcept nogil:
        cdef int overlap = self.rule.tile_overlap
        cdef Py_ssize_t block = self.network.side_multiple
        cdef double covered = side_px / step_px - overlap
        cdef Py_ssize_t count = <Py_ssize_t>max(ceil(covered / (self.rule.largest_tile - overlap)), 1.0)
        cdef double pitch = covered / count
        cdef Py_ssize_t blocks = <Py_ssize_t>max(ceil((pitch + overlap) / block - self.rule.overhang), 1.0)
        cdef double first_px = (side_px - 1 - (count - 1) * pitch * step_px) / 2
        return Tiling(count=count, side=blocks * block, first_px=first_px, pitch_px=pitch * step_px)

    cdef Py_ssize_t cast_votes(self, Levels levels, Point centre, double step_px, Py_ssize_t rows, Py_ssize_t columns,
                               Scratch scratch, Sighting* votes) except -1 nogil:
        """What each cell of one tile that sees an eye says of it. Returns their number."""
        cdef Placement to_image = grid_around(centre, step_px, rows, columns)
        cdef void* mark = scratch.mark()
        cdef float* view = scratch.floats(rows * columns)
        levels.cut_view(to_image, rows, columns, step_px, scratch, view)
        standardise_view(view, rows * columns, self.exposure)
        cdef const float* answers = self.network.run(view, rows, columns, scratch)

        cdef Py_ssize_t cell_px = self.network.cell_px
        cdef Py_ssize_t count = 0
        cdef Py_ssize_t row, column
        cdef const FinderAnswer* answer
        cdef double logit
        cdef Point in_view
        cdef Tilt tilt
        for row in range(rows // cell_px):
            for column in range(columns // cell_px):
                answer = <const FinderAnswer*>answers
                answers += self.network.channels
                logit = max(answer.open_logit, answer.closed_logit)
                if logit > self.rule.least_logit:
                    in_view = point((column + 0.5 + answer.right) * cell_px - 0.5,
                                    (row + 0.5 + answer.down) * cell_px - 0.5)
                    tilt = read_tilt(answer.tilt)
                    votes[count] = Sighting(centre=place(to_image, in_view),
                                            radius=exp(answer.log_radius) * cell_px * step_px, tilt=tilt.angle,
                                            is_open=answer.open_logit > answer.closed_logit, logit=logit,
                                            way_up=tilt.way_up)
                    count += 1
        scratch.free_since(mark)
        return count

    cdef bint are_one_eye(self, Sighting one, Sighting other) noexcept nogil:
        return abs(one.centre - other.centre) < self.rule.same_eye * max(one.radius, other.radius)

    cdef Py_ssize_t count_votes(self, Sighting* votes, Py_ssize_t count, Sighting* sightings) noexcept nogil:
        """Use up the votes, eye by eye, and return the number of sightings."""
        cdef Py_ssize_t found = 0
        cdef Py_ssize_t kept, i
        cdef Sighting best
        while count and found < self.rule.most_sightings:
            best = votes[surest_vote(votes, count)]
            sightings[found] = mean_vote(best, votes, count)
            found += 1
            kept = 0
            for i in range(count):
                if not self.are_one_eye(votes[i], best):
                    votes[kept] = votes[i]
                    kept += 1
            count = kept
        return found

    def sight(self, Levels levels not None, double step_px):
        """The fields of each sighting: the open eyes first, and of those the surest."""
        cdef double longest_px = max(levels.pictures[0].height, levels.pictures[0].width)
        require(longest_px < 1e6 * step_px, "a thumbnail whose sides are under a million pixels")
        cdef Tiling down = self.tiling(levels.pictures[0].height, step_px)
        cdef Tiling across = self.tiling(levels.pictures[0].width, step_px)
        cdef Py_ssize_t tile_cells = (down.side // self.network.cell_px) * (across.side // self.network.cell_px)
        cdef Scratch scratch = Scratch()
        cdef Sighting* votes = <Sighting*>scratch.take(down.count * across.count * tile_cells * sizeof(Sighting))
        cdef Sighting* sightings = <Sighting*>scratch.take(self.rule.most_sightings * sizeof(Sighting))
        cdef Py_ssize_t count = 0
        cdef Py_ssize_t found, row, column, i
        cdef Point centre
        with nogil:
            for row in range(down.count):
                for column in range(across.count):
                    centre = point(across.first_px + column * across.pitch_px, down.first_px + row * down.pitch_px)
                    count += self.cast_votes(levels, centre, step_px, down.side, across.side, scratch, votes + count)
            found = self.count_votes(votes, count, sightings)
        return [sighting_fields(sightings[i]) for i in range(found)]

    def overlap(self, one, other):
        """`are_one_eye`, for Python."""
        return self.are_one_eye(read_sighting(one), read_sighting(other))
