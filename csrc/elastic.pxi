# The second look at two fastiris codes: each of 16 sectors shifts on its own, along a smooth path round the ring.
#
# A score is whole numbers up to its last division, so it is the same on every tier.
#
# Needs simd.pxi, support.pxi, sectors.pxi.

from libc.math cimport atan2, sin, sqrt
from libc.stdint cimport int8_t
from libc.string cimport memcmp

cdef enum:
    MOST_TURN = 10  # of the whole code, in angles
    MOST_SLIP = 2  # of a sector, in angles beyond that turn
    MOST_LIFT = 2  # of a sector, in radii
    LIFTS = 2 * MOST_LIFT + 1
    SLIPS = 2 * MOST_SLIP + 1
    STATES = 2 * SLIPS - 1  # the slips, and the half steps between them
    PADDED_STATES = 16  # to whole vectors
    STATE_PITCH = 2 * PADDED_STATES
    LEAST_WRONG_TURN = 16  # from here on, in angles from the best turn, two codes of one eye are strangers too
    WRONG_TURN_STEP = 4
    NO_PATH = -16000  # no path is worse

cdef struct Costs:
    int16_t slip, lift

cdef struct Path:
    int32_t lift[SECTORS]
    int32_t state[SECTORS]

cdef struct Look:
    Ring moving
    Ring lifted[LIFTS]
    Ring warped[2]
    Sums turns[2 * MOST_TURN + 1]
    Sums slips[LIFTS][SLIPS]
    int16_t gains[SECTORS][LIFTS][PADDED_STATES]
    int16_t best[SECTORS + 1][LIFTS + 2][STATE_PITCH]  # of the paths that end in a state; the border has none


cdef int best_turn(Look* look) noexcept nogil:
    """The turn of the whole code with the greatest surplus; of equals, the smallest."""
    cdef Sums* turns = look.turns + MOST_TURN
    cdef int turn, best = 0, i
    cdef int32_t surplus, most = NO_PATH
    for i in range(2 * MOST_TURN + 1):
        turn = -(i + 1) // 2 if i % 2 else i // 2
        sum_sectors(&look.moving, &look.lifted[MOST_LIFT], turn, turns + turn)
        surplus = ring_total(turns[turn].surplus)
        if surplus > most:
            most, best = surplus, turn
    return best


cdef double chance_variance(Look* look, int turn) noexcept nogil:
    """The variance of a surplus per valid bit, as this very pair shows it at turns too large to be a match.

    Blur, banding and any other regularity raise it. Neighbouring sectors are taken together, since they are alike.
    """
    cdef Sums sums
    cdef int64_t squares = 0, valid = 0
    cdef int32_t products
    cdef int i, sector
    for i in range((ANGLES - 2 * LEAST_WRONG_TURN) // WRONG_TURN_STEP + 1):
        sum_sectors(&look.moving, &look.lifted[MOST_LIFT], turn + LEAST_WRONG_TURN + i * WRONG_TURN_STEP, &sums)
        products = sums.surplus[SECTORS - 1] * sums.surplus[0]
        for sector in range(SECTORS):
            products += sums.surplus[sector] * sums.surplus[sector]
        for sector in range(SECTORS - 1):
            products += sums.surplus[sector] * sums.surplus[sector + 1]
        squares, valid = squares + products, valid + ring_total(sums.valid)
    return <double>squares / max(valid, 1)


cdef void sum_slips(Look* look, int turn) noexcept nogil:
    cdef int lift, slip, here
    for lift in range(LIFTS):
        if lift != MOST_LIFT:
            lift_ring(&look.lifted[MOST_LIFT], lift - MOST_LIFT, &look.lifted[lift])
        for slip in range(SLIPS):
            here = turn + slip - MOST_SLIP
            if lift == MOST_LIFT and -MOST_TURN <= here <= MOST_TURN:
                look.slips[lift][slip] = look.turns[MOST_TURN + here]
            else:
                sum_sectors(&look.moving, &look.lifted[lift], here, &look.slips[lift][slip])


cdef void list_gains(Look* look, int16_t height_cost) noexcept nogil:
    """The surplus at a half step is ⅝ of the sum of its neighbours', which gives it about their variance."""
    cdef int16_t gains[SECTORS]
    cdef int sector, lift, state, cost
    cdef const int32_t* low
    cdef const int32_t* high
    for lift in range(LIFTS):
        cost = height_cost * max(lift - MOST_LIFT, MOST_LIFT - lift)
        for state in range(STATES):
            low, high = look.slips[lift][state // 2].surplus, look.slips[lift][(state + 1) // 2].surplus
            for sector in range(SECTORS):
                gains[sector] = ((low[sector] + high[sector]) * (4 + state % 2) >> 3) - cost
            for sector in range(SECTORS):
                look.gains[sector][lift][state] = gains[sector]


cdef int32_t best_surplus(Look* look, Costs costs) noexcept nogil:
    """Viterbi. From sector to sector a path pays for a half step of slip, and for a step of lift."""
    cdef int16_t slipped[LIFTS + 2][PADDED_STATES]
    cdef int16_t reached[PADDED_STATES]
    cdef const int16_t* before
    cdef int16_t most = NO_PATH
    cdef int sector, lift, i
    for i in range(PADDED_STATES):
        slipped[0][i] = slipped[LIFTS + 1][i] = NO_PATH
    for sector in range(SECTORS):
        for lift in range(1, LIFTS + 1):
            before = look.best[sector][lift]
            for i in range(PADDED_STATES):
                slipped[lift][i] = max(before[i + 1], <int16_t>(max(before[i], before[i + 2]) - costs.slip))
        for lift in range(1, LIFTS + 1):
            for i in range(PADDED_STATES):
                reached[i] = max(slipped[lift - 1][i], slipped[lift + 1][i]) - costs.lift
                reached[i] = max(reached[i], slipped[lift][i]) + look.gains[sector][lift - 1][i]
                reached[i] = reached[i] if i < STATES else <int16_t>NO_PATH
            memcpy(&look.best[sector + 1][lift][1], reached, sizeof(reached))
    for lift in range(1, LIFTS + 1):
        for i in range(PADDED_STATES):
            most = max(most, look.best[SECTORS][lift][i])
    return most


cdef void trace_back(Look* look, Costs costs, int32_t surplus, Path* path) noexcept nogil:
    cdef int sector, lift = 1, state = 1, i, j, value, most
    for i in range(1, LIFTS + 1):
        for j in range(1, STATES + 1):
            if look.best[SECTORS][i][j] == surplus:
                lift, state = i, j
    for sector in range(SECTORS - 1, -1, -1):
        path.lift[sector], path.state[sector] = lift - 1, state - 1
        most = NO_PATH
        for i in range(3):
            for j in range(3):
                value = look.best[sector][path.lift[sector] + i][path.state[sector] + j]
                value -= costs.lift * (i != 1) + costs.slip * (j != 1)
                if value > most:
                    most, lift, state = value, path.lift[sector] + i, path.state[sector] + j


cdef inline int whole_slip(Look* look, const Path* path, int sector) noexcept nogil:
    """A sector's slip; at a half step, the better of its neighbours."""
    cdef const Sums* slips = look.slips[path.lift[sector]]
    cdef int low = path.state[sector] // 2, high = (path.state[sector] + 1) // 2
    return high if slips[high].surplus[sector] > slips[low].surplus[sector] else low


cdef void sum_inner_radii(Look* look, const Path* path, int turn, int radii, Sums* out) noexcept nogil:
    """Compare only the first `radii`, along the path."""
    cdef uint32_t inner = ((1 << radii) - 1) * 0x00010001U
    cdef int sector, j, scale, part, source, slip
    for sector in range(SECTORS):
        slip = whole_slip(look, path, sector) - MOST_SLIP
        for j in range(SECTOR_ANGLES):
            source = (j - turn - slip) & (ANGLES - 1)
            for scale in range(2):
                for part in range(2):
                    look.warped[0].words[j][scale][part][sector] = inner & look.moving.words[
                        source & (SECTOR_ANGLES - 1)][scale][part][(source >> 3) + sector]
                    look.warped[1].words[j][scale][part][sector] = look.lifted[path.lift[sector]].words[
                        j][scale][part][sector]
    sum_sectors(&look.warped[0], &look.warped[1], 0, out)


cdef double mean_slip(Look* look, const Path* path, double phase_per_angle) noexcept nogil:
    """The path's slip, weighted by surplus, and refined by the phase of a wave through the neighbouring slips."""
    cdef int32_t peak = 0, slope = 0, weights = 0, moment = 0, surplus
    cdef int sector, slip
    cdef const Sums* slips
    for sector in range(SECTORS):
        slips, slip = look.slips[path.lift[sector]], whole_slip(look, path, sector)
        surplus = max(slips[slip].surplus[sector], 0)
        weights, moment = weights + surplus, moment + surplus * (slip - MOST_SLIP)
        if 0 < slip < SLIPS - 1:
            peak, slope = peak + surplus, slope + slips[slip + 1].surplus[sector] - slips[slip - 1].surplus[sector]
    return <double>moment / max(weights, 1) + atan2(slope, 2 * sin(phase_per_angle) * (peak + 1)) / phase_per_angle


cdef void measure_grain(const Ring* ring, Ring* spare, int64_t* grain) noexcept nogil:
    """How far a texture runs one way in the image, as a complex number in 1024ths whose phase is twice the direction.

    An iris looks the same all round. Lines that are straight in the image do not: the likeness of neighbouring radii
    then goes twice round a circle in one turn of the ring.
    """
    cdef Sums along, across
    cdef int32_t[8] wave = [1024, 724, 0, -724, -1024, -724, 0, 724]  # cos 2θ at the sectors
    cdef int64_t real, imaginary, cosine, sine
    cdef int sector
    lift_ring(ring, 1, &spare[0])
    quarter_phase(&spare[0], &spare[1])
    sum_sectors(ring, &spare[0], 0, &along)
    sum_sectors(ring, &spare[1], 0, &across)
    cdef int64_t valid = max(ring_total(along.valid), 1), crossed = max(ring_total(across.valid), 1)
    cdef int64_t mean_real = ring_total(along.surplus), mean_imaginary = ring_total(across.surplus)
    grain[0] = grain[1] = 0
    for sector in range(SECTORS):
        real = along.surplus[sector] - along.valid[sector] * mean_real // valid
        imaginary = across.surplus[sector] - across.valid[sector] * mean_imaginary // crossed
        cosine, sine = wave[sector % 8], wave[(sector + 6) % 8]
        grain[0] += real * cosine - imaginary * sine
        grain[1] += real * sine + imaginary * cosine
    grain[0], grain[1] = grain[0] // valid, grain[1] // valid


cdef double shared_grain(Look* look) noexcept nogil:
    cdef int64_t a[2]
    cdef int64_t b[2]
    measure_grain(&look.moving, look.warped, a)
    measure_grain(&look.lifted[MOST_LIFT], look.warped, b)
    return (a[0] * b[0] + a[1] * b[1]) / 1048576.0


cdef double descriptor_cosine(const int8_t* a, const int8_t* b, Py_ssize_t size) noexcept nogil:
    cdef int32_t product = 0, a_square = 0, b_square = 0
    cdef Py_ssize_t i
    for i in range(size):
        product, a_square, b_square = product + a[i] * b[i], a_square + a[i] * a[i], b_square + b[i] * b[i]
    return product / sqrt(max(<double>a_square * b_square, 1))


cdef struct Leeway:
    double slip_cost, lift_cost, height_cost  # in standard deviations of the whole surplus
    double least_variance
    double least_evidence  # below it, a path is not worth tracing
    int inner_radii
    double phase_per_angle


cdef void look_again(Look* look, const uint8_t* a, const uint8_t* b, const Leeway* leeway, double* out) noexcept nogil:
    cdef bint swapped = memcmp(a, b, 2 * CODE_BYTES) > 0  # so that the order of a pair cannot matter
    cdef Path path
    cdef Sums inner
    fill_ring(b if swapped else a, &look.moving)
    fill_ring(a if swapped else b, &look.lifted[MOST_LIFT])
    cdef int turn = best_turn(look)
    cdef double variance = max(chance_variance(look, turn), leeway.least_variance)
    sum_slips(look, turn)
    cdef int32_t valid = ring_total(look.slips[MOST_LIFT][MOST_SLIP].valid)
    cdef double spread = sqrt(variance * max(valid, 1))
    cdef Costs costs = Costs(<int16_t>(leeway.slip_cost * spread), <int16_t>(leeway.lift_cost * spread))
    list_gains(look, <int16_t>(leeway.height_cost * spread))
    cdef int32_t surplus = best_surplus(look, costs)
    out[0] = out[1] = surplus / spread
    out[2], out[3], out[4], out[6] = variance, valid, turn, 0
    if out[0] >= leeway.least_evidence:
        trace_back(look, costs, surplus, &path)
        sum_inner_radii(look, &path, turn, leeway.inner_radii, &inner)
        out[1] = ring_total(inner.surplus) / sqrt(variance * max(ring_total(inner.valid), 1))
        out[4] += mean_slip(look, &path, leeway.phase_per_angle)
        out[6] = shared_grain(look)
    if swapped:
        out[4] = -out[4]


def second_look(const uint8_t[::1] record, const int8_t[::1] descriptor, const uint8_t[:, :] records,
                const int8_t[:, :] descriptors, const int64_t[::1] chosen, Leeway leeway, double[:, ::1] out):
    """For each chosen row, the fields of Findings in fastiris/kernels/elastic.py."""
    cdef Scratch scratch = Scratch()
    cdef Look* look = <Look*>scratch.take(sizeof(Look))
    cdef int16_t* best = <int16_t*>look.best
    cdef Py_ssize_t i, j
    with nogil:
        for i in range((SECTORS + 1) * (LIFTS + 2) * STATE_PITCH):
            best[i] = NO_PATH
        memset(look.gains, 0, sizeof(look.gains))
        for i in range(1, LIFTS + 1):
            memset(&look.best[0][i][1], 0, STATES * sizeof(int16_t))
        for i in range(chosen.shape[0]):
            for j in range(2 * CODE_BYTES // 64):
                prefetch(&records[chosen[min(i + 1, chosen.shape[0] - 1)], 64 * j])
            look_again(look, &record[0], &records[chosen[i], 0], &leeway, &out[i, 0])
            out[i, 5] = descriptor_cosine(&descriptor[0], &descriptors[chosen[i], 0], descriptor.shape[0])
