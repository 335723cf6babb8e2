# The arithmetic of placements, boundaries and tilts. Python's `Boundary` calls it too.

from libc.math cimport M_PI, atan2, cos, remainder, sin
from libc.string cimport memset

from common.arrays cimport Arrays, extent, require


cdef Point point(double x, double y) noexcept nogil:
    cdef Point z = 0
    z.real = x
    z.imag = y
    return z


cdef Point polar(double length, double angle) noexcept nogil:
    """The angle is clockwise on a screen, since y points down."""
    return point(length * cos(angle), length * sin(angle))


cdef Point place(Placement placement, Point z) noexcept nogil:
    return placement.axis * z + placement.origin


cdef Placement inverse(Placement placement) noexcept nogil:
    return Placement(axis=1 / placement.axis, origin=-placement.origin / placement.axis)


cdef Placement chained(Placement first, Placement second) noexcept nogil:
    return Placement(axis=second.axis * first.axis, origin=place(second, first.origin))


cdef Placement grid_around(Point centre, Point axis, Py_ssize_t rows, Py_ssize_t columns) noexcept nogil:
    """The way from a picture to the image that it is cut from. `axis` is one step to the right in the picture."""
    return Placement(axis=axis, origin=centre - axis * point((columns - 1) / 2.0, (rows - 1) / 2.0))


cdef Boundary ellipse(Point centre, double radius, Point squeeze) noexcept nogil:
    cdef Boundary boundary
    memset(boundary.terms, 0, sizeof(boundary.terms))
    boundary.centre = centre
    boundary.terms[0] = radius
    boundary.term_count = 1
    boundary.squeeze = squeeze
    return boundary


cdef Point squeezed(Point squeeze, Point z) noexcept nogil:
    """An offset as seen from the front, in the image."""
    return (z + squeeze * z.conjugate()) * (1 / (1 + abs(squeeze)))


cdef Point elongation(const Boundary* boundary) noexcept nogil:
    """The squeeze that would explain all of the contour's ovalness, to first order."""
    cdef double radius = boundary.terms[0]
    return boundary.squeeze + point(boundary.terms[3] / radius, -boundary.terms[4] / radius)


cdef void adjust_boundary(Boundary* boundary, const double* terms, int term_count) noexcept nogil:
    """Add Fourier terms to the radius. The first harmonic moves the centre instead."""
    cdef double radius = boundary.terms[0]
    cdef int k
    for k in range(term_count):
        boundary.terms[k] += terms[k]
    boundary.term_count = max(boundary.term_count, term_count)
    cdef double right = boundary.terms[1]
    cdef double up = boundary.terms[2]
    boundary.centre = boundary.centre + squeezed(boundary.squeeze, point(right, -up))
    boundary.terms[0] += (right * right + up * up) / (4 * radius)
    boundary.terms[1] = 0
    boundary.terms[2] = 0


cdef void set_squeeze(Boundary* boundary, Point squeeze) noexcept nogil:
    """Keep the contour to first order, but put so much of its ovalness down to the camera."""
    cdef Point before = boundary.squeeze
    cdef double radius = boundary.terms[0] * (1 + abs(squeeze)) / (1 + abs(before))
    cdef Point own = (elongation(boundary) - squeeze) * radius
    boundary.terms[0] = radius
    boundary.terms[3] = own.real
    boundary.terms[4] = -own.imag
    boundary.term_count = max(boundary.term_count, 5)
    boundary.squeeze = squeeze


cdef void draw_contour(const Boundary* boundary, FourierBasis basis, float* out) noexcept nogil:
    """The x at each angle, and then the y."""
    cdef Py_ssize_t angles = basis.angles
    cdef const float* cosines = basis.rows + angles
    cdef const float* sines = basis.rows + 2 * angles
    cdef Point right = squeezed(boundary.squeeze, point(1, 0))
    cdef Point up = squeezed(boundary.squeeze, point(0, -1))
    cdef Point centre = boundary.centre
    cdef float* radii = out + angles  # until the y takes their place
    cdef float term
    cdef Py_ssize_t k, i
    memset(radii, 0, angles * sizeof(float))
    for k in range(boundary.term_count):
        term = boundary.terms[k]
        for i in range(angles):
            radii[i] += term * basis.rows[k * angles + i]
    for i in range(angles):
        out[i] = centre.real + radii[i] * (right.real * cosines[i] + up.real * sines[i])
    for i in range(angles):
        radii[i] = centre.imag + radii[i] * (right.imag * cosines[i] + up.imag * sines[i])


cdef Tilt read_tilt(const float* answers) noexcept nogil:
    """The tilt that is nearer to upright, from the four numbers that fastiris/eye/tilt.py describes."""
    cdef double angle = atan2(answers[1], answers[0]) / 2
    return Tilt(angle=angle, way_up=answers[2] * cos(angle) + answers[3] * sin(angle))


cdef double wrapped_angle(double angle) noexcept nogil:
    """The same angle, from −π to π."""
    return remainder(angle, 2 * M_PI)


cdef Placement read_placement(placement) except *:
    return Placement(axis=placement.axis, origin=placement.origin)


cdef Boundary read_boundary(boundary) except *:
    cdef Boundary read = ellipse(point(boundary.x, boundary.y), boundary.radius, boundary.squeeze)
    for term in boundary.harmonics:
        require(read.term_count < FOURIER_TERMS, "a boundary with at most 12 harmonics")
        read.terms[read.term_count] = term
        read.term_count += 1
    return read


cdef tuple boundary_fields(const Boundary* boundary):
    """The arguments of the Python class."""
    cdef int k
    harmonics = tuple([boundary.terms[k] for k in range(1, boundary.term_count)])
    return boundary.centre.real, boundary.centre.imag, boundary.terms[0], harmonics, boundary.squeeze


cdef FourierBasis borrow_basis(Arrays arrays, basis) except *:
    cdef Py_ssize_t angles = extent(basis, 1)
    return FourierBasis(rows=arrays.floats(basis, FOURIER_TERMS * angles), angles=angles)


def contour(boundary, basis, out):
    """`draw_contour`, for Python."""
    cdef Arrays arrays = Arrays()
    cdef Boundary read = read_boundary(boundary)
    cdef FourierBasis terms = borrow_basis(arrays, basis)
    draw_contour(&read, terms, arrays.floats_to_fill(out, 2 * terms.angles))


def squeezed_offset(Point squeeze, Point z):
    """`squeezed`, for Python."""
    return squeezed(squeeze, z)
