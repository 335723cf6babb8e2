# The median of an array.


cdef float median(float* values, Py_ssize_t count) noexcept nogil:
    """The value of rank count // 2, or 0 of none, by quickselect. The values are reordered.

    The inner loops count by adding comparisons, since the CPU could not predict their branches.
    """
    cdef Py_ssize_t rank = count // 2
    cdef Py_ssize_t below, equal, above, i
    cdef float pivot = 0
    cdef float value
    while count:
        pivot = values[count // 2]
        below = equal = 0
        for i in range(count):  # move the values below the pivot to the front
            value = values[i]
            values[i] = values[below]
            values[below] = value
            below += value < pivot
            equal += value == pivot
        if rank < below:
            count = below
        elif rank < below + equal or not equal:  # only NaN is not equal to itself
            break
        else:
            rank -= below + equal
            above = 0
            for i in range(below, count):  # move the values above the pivot to the front
                values[above] = values[i]
                above += values[i] > pivot
            count = above
    return pivot
