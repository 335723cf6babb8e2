# The second match at two fastiris codes: each of 16 sectors shifts on its own, along a smooth path round the ring.
#
# The whole code turns. Beyond that, a sector slips along the angle and lifts along the radius; its state is its slip in
# half steps. sectors.pyx explains the surplus, of which the best path has the most.
#
# A score is whole numbers up to its last division, so it is the same on every tier.

from libc.math cimport atan2, sin, sqrt
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcmp, memcpy, memset

from common.scratch cimport Scratch
from common.simd cimport prefetch
from matching.sectors cimport (
    ANGLES, CODE_BYTES, SECTORS, SECTOR_ANGLES, Ring, SectorSums, fill_ring, lift_ring, quarter_phase, ring_total,
    sum_sectors,
)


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


cdef struct StepCosts:
    int16_t slip, lift  # of a half step of slip, and of a step of lift, in units of surplus


cdef struct SectorPath:
    int32_t lift[SECTORS]
    int32_t state[SECTORS]


cdef struct Leeway:
    double slip_cost, lift_cost, height_cost  # in standard deviations of the whole surplus
    double least_variance
    double least_evidence  # below it, a path is not worth tracing
    int inner_radii
    double phase_per_angle


cdef struct Findings:  # the fields of Findings in fastiris/kernels/elastic.py, in their order
    double evidence
    double inner_evidence
    double variance
    double valid
    double turn
    double cosine
    double shared_grain


cdef struct Grain:  # a complex number, in 1024ths
    int64_t real, imaginary


cdef struct ElasticMatch:  # the working memory for one pair
    Ring moving  # the code that turns and slips
    Ring lifted[LIFTS]  # the other one, at each lift; lifted[MOST_LIFT] is that code as it is
    Ring spare[2]
    SectorSums turns[2 * MOST_TURN + 1]
    SectorSums slips[LIFTS][SLIPS]  # about the best turn
    int16_t gains[SECTORS][LIFTS][PADDED_STATES]  # what a path gains in each state
    int16_t best[SECTORS + 1][LIFTS + 2][STATE_PITCH]  # of the paths that end in a state; the border has none


cdef int best_turn(ElasticMatch* match) noexcept nogil:
    """The turn of the whole code with the greatest surplus; of equals, the smallest."""
    cdef SectorSums* turns = match.turns + MOST_TURN
    cdef int best = 0
    cdef int turn, i
    cdef int32_t most = NO_PATH
    cdef int32_t surplus
    for i in range(2 * MOST_TURN + 1):
        turn = -(i + 1) // 2 if i % 2 else i // 2  # 0, −1, 1, −2, 2, ...
        sum_sectors(&match.moving, &match.lifted[MOST_LIFT], turn, turns + turn)
        surplus = ring_total(turns[turn].surplus)
        if surplus > most:
            most = surplus
            best = turn
    return best


cdef double chance_variance(ElasticMatch* match, int turn) noexcept nogil:
    """The variance of a surplus per valid bit, as this very pair shows it at turns too large to be a match.

    Blur, banding and any other regularity raise it. Neighbouring sectors are taken together, since they are alike.
    """
    cdef SectorSums sums
    cdef int64_t squares = 0
    cdef int64_t valid = 0
    cdef int32_t products
    cdef int i, sector, wrong_turn
    for i in range((ANGLES - 2 * LEAST_WRONG_TURN) // WRONG_TURN_STEP + 1):
        wrong_turn = turn + LEAST_WRONG_TURN + i * WRONG_TURN_STEP
        sum_sectors(&match.moving, &match.lifted[MOST_LIFT], wrong_turn, &sums)
        products = sums.surplus[SECTORS - 1] * sums.surplus[0]
        for sector in range(SECTORS):
            products += sums.surplus[sector] * sums.surplus[sector]
        for sector in range(SECTORS - 1):
            products += sums.surplus[sector] * sums.surplus[sector + 1]
        squares += products
        valid += ring_total(sums.valid)
    return <double>squares / max(valid, 1)


cdef void sum_slips(ElasticMatch* match, int turn) noexcept nogil:
    """Compare at every lift, and at every slip about `turn`."""
    cdef int lift, slip, here
    for lift in range(LIFTS):
        if lift != MOST_LIFT:
            lift_ring(&match.lifted[MOST_LIFT], lift - MOST_LIFT, &match.lifted[lift])
        for slip in range(SLIPS):
            here = turn + slip - MOST_SLIP
            if lift == MOST_LIFT and -MOST_TURN <= here <= MOST_TURN:  # best_turn has done these
                match.slips[lift][slip] = match.turns[MOST_TURN + here]
            else:
                sum_sectors(&match.moving, &match.lifted[lift], here, &match.slips[lift][slip])


cdef void list_gains(ElasticMatch* match, int16_t height_cost) noexcept nogil:
    """The surplus at a half step is ⅝ of the sum of its neighbours', which gives it about their variance."""
    cdef int16_t gains[SECTORS]
    cdef int sector, lift, state, cost, eighths
    cdef const int32_t* low
    cdef const int32_t* high
    for lift in range(LIFTS):
        cost = height_cost * max(lift - MOST_LIFT, MOST_LIFT - lift)
        for state in range(STATES):
            low = match.slips[lift][state // 2].surplus
            high = match.slips[lift][(state + 1) // 2].surplus
            eighths = 4 + state % 2  # an odd state is a half step
            for sector in range(SECTORS):
                gains[sector] = (((low[sector] + high[sector]) * eighths) >> 3) - cost
            for sector in range(SECTORS):
                match.gains[sector][lift][state] = gains[sector]


cdef int32_t best_surplus(ElasticMatch* match, StepCosts costs) noexcept nogil:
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
            before = match.best[sector][lift]
            for i in range(PADDED_STATES):
                slipped[lift][i] = max(before[i + 1], <int16_t>(max(before[i], before[i + 2]) - costs.slip))
        for lift in range(1, LIFTS + 1):
            for i in range(PADDED_STATES):
                reached[i] = max(slipped[lift - 1][i], slipped[lift + 1][i]) - costs.lift
                reached[i] = max(reached[i], slipped[lift][i]) + match.gains[sector][lift - 1][i]
                reached[i] = reached[i] if i < STATES else <int16_t>NO_PATH
            memcpy(&match.best[sector + 1][lift][1], reached, sizeof(reached))
    for lift in range(1, LIFTS + 1):
        for i in range(PADDED_STATES):
            most = max(most, match.best[SECTORS][lift][i])
    return most


cdef void trace_back(ElasticMatch* match, StepCosts costs, int32_t surplus, SectorPath* path) noexcept nogil:
    """Find the path that gave `surplus`. Indices into `best` are 1 more than the path's, because of its border."""
    cdef int lift = 1
    cdef int state = 1
    cdef int sector, i, j, value, most
    for i in range(1, LIFTS + 1):
        for j in range(1, STATES + 1):
            if match.best[SECTORS][i][j] == surplus:
                lift = i
                state = j
    for sector in range(SECTORS - 1, -1, -1):
        path.lift[sector] = lift - 1
        path.state[sector] = state - 1
        most = NO_PATH
        for i in range(3):
            for j in range(3):
                value = match.best[sector][path.lift[sector] + i][path.state[sector] + j]
                if i != 1:
                    value -= costs.lift
                if j != 1:
                    value -= costs.slip
                if value > most:
                    most = value
                    lift = path.lift[sector] + i
                    state = path.state[sector] + j


cdef inline int whole_slip(ElasticMatch* match, const SectorPath* path, int sector) noexcept nogil:
    """A sector's slip; at a half step, the better of its neighbours."""
    cdef const SectorSums* slips = match.slips[path.lift[sector]]
    cdef int low = path.state[sector] // 2
    cdef int high = (path.state[sector] + 1) // 2
    return high if slips[high].surplus[sector] > slips[low].surplus[sector] else low


cdef void sum_inner_radii(ElasticMatch* match, const SectorPath* path, int turn, int radii,
                          SectorSums* out) noexcept nogil:
    """Compare only the first `radii`, along the path."""
    cdef uint32_t inner = ((1 << radii) - 1) * 0x00010001U
    cdef uint32_t word
    cdef Ring* moved = &match.spare[0]
    cdef Ring* fixed = &match.spare[1]
    cdef const Ring* lifted
    cdef int sector, j, scale, part, slip, source, source_angle, source_sector
    for sector in range(SECTORS):
        slip = whole_slip(match, path, sector) - MOST_SLIP
        lifted = &match.lifted[path.lift[sector]]
        for j in range(SECTOR_ANGLES):
            source = (j - turn - slip) & (ANGLES - 1)
            source_angle = source & (SECTOR_ANGLES - 1)
            source_sector = sector + (source >> 3)
            for scale in range(2):
                for part in range(2):
                    word = match.moving.words[source_angle][scale][part][source_sector]
                    moved.words[j][scale][part][sector] = word & inner
                    fixed.words[j][scale][part][sector] = lifted.words[j][scale][part][sector]
    sum_sectors(moved, fixed, 0, out)


cdef double mean_slip(ElasticMatch* match, const SectorPath* path, double phase_per_angle) noexcept nogil:
    """The path's slip, weighted by surplus, and refined by the phase of a wave through the neighbouring slips."""
    cdef int32_t peak = 0
    cdef int32_t slope = 0
    cdef int32_t weights = 0
    cdef int32_t moment = 0
    cdef int32_t surplus
    cdef int sector, slip
    cdef const SectorSums* slips
    for sector in range(SECTORS):
        slips = match.slips[path.lift[sector]]
        slip = whole_slip(match, path, sector)
        surplus = max(slips[slip].surplus[sector], 0)
        weights += surplus
        moment += surplus * (slip - MOST_SLIP)
        if 0 < slip < SLIPS - 1:
            peak += surplus
            slope += slips[slip + 1].surplus[sector] - slips[slip - 1].surplus[sector]
    cdef double phase = atan2(slope, 2 * sin(phase_per_angle) * (peak + 1))
    return <double>moment / max(weights, 1) + phase / phase_per_angle


cdef Grain measure_grain(const Ring* ring, Ring* spare) noexcept nogil:
    """How far a texture runs one way in the image. The phase is twice the direction.

    An iris looks the same all round. Lines that are straight in the image do not: the likeness of neighbouring radii
    then goes twice round a circle in one turn of the ring.
    """
    cdef SectorSums along, across
    cdef int32_t[8] wave = [1024, 724, 0, -724, -1024, -724, 0, 724]  # cos 2θ at the sectors
    cdef int64_t real, imaginary, cosine, sine
    cdef int sector
    lift_ring(ring, 1, &spare[0])
    quarter_phase(&spare[0], &spare[1])
    sum_sectors(ring, &spare[0], 0, &along)
    sum_sectors(ring, &spare[1], 0, &across)
    cdef int64_t valid = max(ring_total(along.valid), 1)
    cdef int64_t crossed = max(ring_total(across.valid), 1)
    cdef int64_t mean_real = ring_total(along.surplus)
    cdef int64_t mean_imaginary = ring_total(across.surplus)
    cdef Grain total = Grain(real=0, imaginary=0)
    for sector in range(SECTORS):
        real = along.surplus[sector] - along.valid[sector] * mean_real // valid
        imaginary = across.surplus[sector] - across.valid[sector] * mean_imaginary // crossed
        cosine = wave[sector % 8]
        sine = wave[(sector + 6) % 8]
        total.real += real * cosine - imaginary * sine
        total.imaginary += real * sine + imaginary * cosine
    return Grain(real=total.real // valid, imaginary=total.imaginary // valid)


cdef double shared_grain(ElasticMatch* match) noexcept nogil:
    """The dot product of the two codes' grains."""
    cdef Grain a = measure_grain(&match.moving, match.spare)
    cdef Grain b = measure_grain(&match.lifted[MOST_LIFT], match.spare)
    return (a.real * b.real + a.imaginary * b.imaginary) / (1024.0 * 1024.0)


cdef double descriptor_cosine(const int8_t* a, const int8_t* b, Py_ssize_t size) noexcept nogil:
    cdef int32_t product = 0
    cdef int32_t a_square = 0
    cdef int32_t b_square = 0
    cdef Py_ssize_t i
    for i in range(size):
        product += a[i] * b[i]
        a_square += a[i] * a[i]
        b_square += b[i] * b[i]
    return product / sqrt(max(<double>a_square * b_square, 1))


cdef void match_elastically(ElasticMatch* match, const uint8_t* a, const uint8_t* b, const Leeway* leeway,
                            Findings* found) noexcept nogil:
    """Fill in all findings but the cosine."""
    cdef bint swapped = memcmp(a, b, 2 * CODE_BYTES) > 0  # so that the order of a pair cannot matter
    cdef SectorPath path
    cdef SectorSums inner
    fill_ring(b if swapped else a, &match.moving)
    fill_ring(a if swapped else b, &match.lifted[MOST_LIFT])
    cdef int turn = best_turn(match)
    cdef double variance = max(chance_variance(match, turn), leeway.least_variance)
    sum_slips(match, turn)
    cdef int32_t valid = ring_total(match.slips[MOST_LIFT][MOST_SLIP].valid)
    cdef double spread = sqrt(variance * max(valid, 1))
    cdef StepCosts costs
    costs.slip = <int16_t>(leeway.slip_cost * spread)
    costs.lift = <int16_t>(leeway.lift_cost * spread)
    list_gains(match, <int16_t>(leeway.height_cost * spread))
    cdef int32_t surplus = best_surplus(match, costs)

    found.evidence = surplus / spread
    found.inner_evidence = found.evidence
    found.variance = variance
    found.valid = valid
    found.turn = turn
    found.shared_grain = 0
    if found.evidence >= leeway.least_evidence:
        trace_back(match, costs, surplus, &path)
        sum_inner_radii(match, &path, turn, leeway.inner_radii, &inner)
        found.inner_evidence = ring_total(inner.surplus) / sqrt(variance * max(ring_total(inner.valid), 1))
        found.turn += mean_slip(match, &path, leeway.phase_per_angle)
        found.shared_grain = shared_grain(match)
    if swapped:
        found.turn = -found.turn


cdef inline void clear_paths(ElasticMatch* match) noexcept nogil:
    """Set what no pair changes: a path may start in any state, and none reaches the border."""
    cdef int16_t* best = <int16_t*>match.best
    cdef Py_ssize_t i, lift
    for i in range((SECTORS + 1) * (LIFTS + 2) * STATE_PITCH):
        best[i] = NO_PATH
    for lift in range(1, LIFTS + 1):
        memset(&match.best[0][lift][1], 0, STATES * sizeof(int16_t))
    memset(match.gains, 0, sizeof(match.gains))


def second_look(const uint8_t[::1] record, const int8_t[::1] descriptor, const uint8_t[:, :] records,
                const int8_t[:, :] descriptors, const int64_t[::1] chosen, Leeway leeway, double[:, ::1] out):
    """Match a record with each chosen row. Each row of `out` is a Findings."""
    cdef Scratch scratch = Scratch()
    cdef ElasticMatch* match = <ElasticMatch*>scratch.take(sizeof(ElasticMatch))
    cdef Findings* found
    cdef Py_ssize_t i, line, next_row
    with nogil:
        clear_paths(match)
        for i in range(chosen.shape[0]):
            next_row = chosen[min(i + 1, chosen.shape[0] - 1)]
            for line in range(2 * CODE_BYTES // 64):
                prefetch(&records[next_row, 64 * line])
            found = <Findings*>&out[i, 0]
            match_elastically(match, &record[0], &records[chosen[i], 0], &leeway, found)
            found.cosine = descriptor_cosine(&descriptor[0], &descriptors[chosen[i], 0], descriptor.shape[0])
