# The shapes of an eye. fastiris/eye/geometry.py explains the coordinates, and has the classes that users see.

from common.arrays cimport Arrays


ctypedef double complex Point  # x + iy


cdef enum:
    FOURIER_TERMS = 13  # 1, cos θ, sin θ, cos 2θ, ... sin 6θ


cdef struct Placement:  # a zoom, a turn and a shift: it takes the point z to axis · z + origin
    Point axis, origin


cdef struct Boundary:
    Point centre
    double terms[FOURIER_TERMS]  # of the distance from the centre, as seen from the front; the first is the radius
    int term_count  # the rest are 0
    Point squeeze


cdef struct FourierBasis:
    const float* rows  # [term, angle], at evenly spaced angles
    Py_ssize_t angles


cdef struct Tilt:
    double angle  # of the line through the eye's corners, in radians clockwise
    double way_up  # the log odds that it is not wrong by half a turn


cdef Point point(double x, double y) noexcept nogil
cdef Point polar(double length, double angle) noexcept nogil

cdef Point place(Placement placement, Point z) noexcept nogil
cdef Placement inverse(Placement placement) noexcept nogil
cdef Placement chained(Placement first, Placement second) noexcept nogil
cdef Placement grid_around(Point centre, Point axis, Py_ssize_t rows, Py_ssize_t columns) noexcept nogil

cdef Boundary ellipse(Point centre, double radius, Point squeeze) noexcept nogil
cdef Point squeezed(Point squeeze, Point z) noexcept nogil
cdef Point elongation(const Boundary* boundary) noexcept nogil
cdef void adjust_boundary(Boundary* boundary, const double* terms, int term_count) noexcept nogil
cdef void set_squeeze(Boundary* boundary, Point squeeze) noexcept nogil
cdef void draw_contour(const Boundary* boundary, FourierBasis basis, float* out) noexcept nogil

cdef Tilt read_tilt(const float* answers) noexcept nogil
cdef double wrapped_angle(double angle) noexcept nogil

cdef Placement read_placement(placement) except *
cdef Boundary read_boundary(boundary) except *
cdef tuple boundary_fields(const Boundary* boundary)
cdef FourierBasis borrow_basis(Arrays arrays, basis) except *
