# The second look at two fastiris codes: each of 16 sectors shifts on its own, along a smooth path round the ring.
#
# The whole code turns. Beyond that, a sector slips along the angle and lifts along the radius; its state is its slip in
# half steps. sectors.pyx explains the surplus, of which the best path has the most.
#
# A surplus is a whole number, and no tier fuses the steps from there to the evidence, so it is the same on every tier.

from libc.math cimport atan2, sin, sqrt
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t
from libc.string cimport memcmp, memcpy, memset

from common.scratch cimport Scratch
from common.simd cimport prefetch
from matching.sectors cimport (
    ANGLES, CODE_BYTES, SECTORS, Ring, SectorSums, fill_ring, lift_ring, quarter_phase, ring_total,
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
    MOST_SQUEEZE = 2  # how far the course of a squeeze strays, in half steps
    LEAST_WRONG_TURN = MOST_TURN + 16  # so far from any turn that is tried, two codes of one eye are strangers too
    LAST_WRONG_TURN = ANGLES - LEAST_WRONG_TURN
    ROUGH_STEP = 6  # a rough variance takes every sixth wrong turn
    NO_PATH = -16000  # no path is worse


cdef struct PathCosts:  # in units of surplus
    int16_t slip, lift  # of a half step of slip, and of a step of lift
    int16_t height  # of each sector's lift
    int16_t squeeze


cdef struct SectorPath:
    int32_t lift[SECTORS]
    int32_t state[SECTORS]


cdef struct Settings:  # Settings in fastiris/kernels/elastic.py explains each
    double slip_cost, lift_cost, height_cost, squeeze_cost
    double least_variance
    int usual_variance, usual_bits
    double texton_weight
    double usual_grain, grain_weight, most_grain_cost
    double mates_inner_evidence, inner_doubt, enough_inner_evidence, inner_leverage
    double evidence_to_examine, evidence_to_check_inner, clear_inner_evidence, evidence_to_match
    double phase_per_angle


cdef struct Findings:  # the fields of Findings in fastiris/kernels/elastic.py, in their order
    double evidence
    double code_evidence
    double inner_evidence
    double variance
    double turn
    double shared_grain


cdef struct Scatter:  # of the surplus at wrong turns
    int64_t squares, valid


cdef struct Grain:  # a complex number, in 1024ths
    int64_t real, imaginary


cdef struct ElasticMatch:  # the working memory for one pair
    Ring moving  # the code that turns and slips
    Ring lifted[LIFTS]  # the other one, at each lift; lifted[MOST_LIFT] is that code as it is
    Ring spare[2]
    uint8_t inner_records[2][2 * CODE_BYTES]
    bint swapped  # whether the second code is the one that moves
    int turn
    int32_t valid  # bits, at that turn
    Scatter scatter
    PathCosts costs
    int32_t plain_surplus  # of the best path without a squeeze
    SectorPath path
    SectorSums turns[2 * MOST_TURN + 1]
    SectorSums slips[LIFTS][SLIPS]  # about the best turn
    int16_t gains[SECTORS][LIFTS][STATE_PITCH]  # in each state; the first and the last are repeated for a squeeze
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


cdef void add_wrong_turn(ElasticMatch* match, int turn) noexcept nogil:
    """Neighbouring sectors are taken together, since they are alike."""
    cdef SectorSums sums
    cdef int sector
    sum_sectors(&match.moving, &match.lifted[MOST_LIFT], turn, &sums)
    cdef int32_t products = sums.surplus[SECTORS - 1] * sums.surplus[0]
    for sector in range(SECTORS):
        products += sums.surplus[sector] * sums.surplus[sector]
    for sector in range(SECTORS - 1):
        products += sums.surplus[sector] * sums.surplus[sector + 1]
    match.scatter.squares += products
    match.scatter.valid += ring_total(sums.valid)


cdef double chance_variance(ElasticMatch* match, bint rough, double least) noexcept nogil:
    """The variance of a surplus per valid bit, as this very pair shows it at turns too large to be a match.

    Blur, banding and any other regularity raise it. The `rough` call comes first; the other adds the remaining turns.
    """
    cdef int turn
    for turn in range(LEAST_WRONG_TURN, LAST_WRONG_TURN + 1):
        if ((turn - ANGLES // 2) % ROUGH_STEP == 0) == rough:
            add_wrong_turn(match, turn)
    return max(<double>match.scatter.squares / max(match.scatter.valid, 1), least)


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
    cdef int16_t* states
    for lift in range(LIFTS):
        cost = height_cost * max(lift - MOST_LIFT, MOST_LIFT - lift)
        for state in range(STATES):
            low = match.slips[lift][state // 2].surplus
            high = match.slips[lift][(state + 1) // 2].surplus
            eighths = 4 + state % 2  # an odd state is a half step
            for sector in range(SECTORS):
                gains[sector] = (((low[sector] + high[sector]) * eighths) >> 3) - cost
            for sector in range(SECTORS):
                match.gains[sector][lift][MOST_SQUEEZE + state] = gains[sector]
        for sector in range(SECTORS):
            states = &match.gains[sector][lift][MOST_SQUEEZE]
            for state in range(1, MOST_SQUEEZE + 1):
                states[-state] = states[0]
                states[STATES - 1 + state] = states[STATES - 1]


cdef inline int squeeze_course(int sector) noexcept nogil:
    """By how many half steps a sector slips between two templates of an oval eye that were unwrapped in two ways.

    An eye that is oval in its image can be unwrapped by the image's angles, as version 0.1 did, or by those of the eye.
    The two differ by a multiple of sin 2θ. With the slips that a path has anyway, one size of it serves for all.
    """
    cdef int[8] course = [1, 2, 2, 1, -1, -2, -2, -1]  # in half steps; an oval that is 10% wider than tall
    return course[sector % 8]


cdef int32_t best_surplus(ElasticMatch* match, int squeeze) noexcept nogil:
    """Viterbi. From sector to sector a path pays for a half step of slip, and for a step of lift.

    With a `squeeze` of −1 or 1, states count from its course, which a path can then follow without paying.
    """
    cdef PathCosts costs = match.costs
    cdef const int16_t* gains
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
            gains = &match.gains[sector][lift - 1][MOST_SQUEEZE + squeeze * squeeze_course(sector)]
            for i in range(PADDED_STATES):
                reached[i] = max(slipped[lift - 1][i], slipped[lift + 1][i]) - costs.lift
                reached[i] = max(reached[i], slipped[lift][i]) + gains[i]
                reached[i] = reached[i] if i < STATES else <int16_t>NO_PATH
            memcpy(&match.best[sector + 1][lift][1], reached, sizeof(reached))
    for lift in range(1, LIFTS + 1):
        for i in range(PADDED_STATES):
            most = max(most, match.best[SECTORS][lift][i])
    return most


cdef void trace_back(ElasticMatch* match, PathCosts costs, int32_t surplus, SectorPath* path) noexcept nogil:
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


cdef int32_t best_path(ElasticMatch* match) noexcept nogil:
    """Of the plain path, which best_surplus has just found, and those along either squeeze. Returns its surplus."""
    cdef PathCosts costs = match.costs
    cdef SectorPath* path = &match.path
    cdef int32_t most = match.plain_surplus
    cdef int32_t surplus
    cdef int squeeze, sector, state
    trace_back(match, costs, most, path)
    for squeeze in range(-1, 2, 2):
        surplus = best_surplus(match, squeeze)
        if surplus - costs.squeeze > most:
            most = surplus - costs.squeeze
            trace_back(match, costs, surplus, path)
            for sector in range(SECTORS):
                state = path.state[sector] + squeeze * squeeze_course(sector)
                path.state[sector] = min(max(state, 0), STATES - 1)
    return most


cdef inline int whole_slip(ElasticMatch* match, const SectorPath* path, int sector) noexcept nogil:
    """A sector's slip; at a half step, the better of its neighbours."""
    cdef const SectorSums* slips = match.slips[path.lift[sector]]
    cdef int low = path.state[sector] // 2
    cdef int high = (path.state[sector] + 1) // 2
    return high if slips[high].surplus[sector] > slips[low].surplus[sector] else low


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


cdef inline double spread(const ElasticMatch* match, double variance) noexcept nogil:
    """The standard deviation of a stranger's surplus."""
    return sqrt(variance * max(match.valid, 1))


cdef inline PathCosts path_costs(const Settings* settings, double unit) noexcept nogil:
    cdef PathCosts costs
    costs.slip = <int16_t>(settings.slip_cost * unit)
    costs.lift = <int16_t>(settings.lift_cost * unit)
    costs.height = <int16_t>(settings.height_cost * unit)
    costs.squeeze = <int16_t>(settings.squeeze_cost * unit)
    return costs


cdef double look_roughly(ElasticMatch* match, const uint8_t* a, const uint8_t* b,
                         const Settings* settings) noexcept nogil:
    """Find the best turn and the best plain path, and return the rough variance."""
    # The order of a pair must not matter. The masks settle it if they can, so that no bit of a code changes it.
    match.swapped = (memcmp(a + CODE_BYTES, b + CODE_BYTES, CODE_BYTES) or memcmp(a, b, CODE_BYTES)) > 0
    fill_ring(b if match.swapped else a, &match.moving)
    fill_ring(a if match.swapped else b, &match.lifted[MOST_LIFT])
    match.turn = best_turn(match)
    sum_slips(match, match.turn)
    match.valid = ring_total(match.slips[MOST_LIFT][MOST_SLIP].valid)
    match.scatter = Scatter(squares=settings.usual_variance * settings.usual_bits, valid=settings.usual_bits)
    cdef double variance = chance_variance(match, True, settings.least_variance)
    match.costs = path_costs(settings, spread(match, variance))
    list_gains(match, match.costs.height)
    match.plain_surplus = best_surplus(match, 0)
    return variance


cdef void keep_inner_radii(const uint8_t* record, uint8_t* out) noexcept nogil:
    """Of each two bytes, the first holds the inner eight radii and the second the outer."""
    cdef int i
    for i in range(CODE_BYTES):
        out[2 * i] = record[2 * i]
        out[2 * i + 1] = 0


cdef double inner_evidence(ElasticMatch* match, const uint8_t* a, const uint8_t* b,
                           const Settings* settings) noexcept nogil:
    """The inner radii get a turn, a path and a variance of their own, so that no outer bit has a say in it."""
    keep_inner_radii(a, match.inner_records[0])
    keep_inner_radii(b, match.inner_records[1])
    cdef double variance = look_roughly(match, match.inner_records[0], match.inner_records[1], settings)
    cdef double rough = match.plain_surplus / spread(match, variance)
    if rough >= settings.clear_inner_evidence:
        return rough
    variance = chance_variance(match, False, settings.least_variance)
    return min(best_path(match) / spread(match, variance), settings.clear_inner_evidence)


cdef inline double product(double a, double b) noexcept nogil:
    """Rounded, so that no tier fuses it with a sum."""
    cdef volatile double rounded = a * b
    return rounded


cdef double without_grain(double evidence, double shared_grain, const Settings* settings) noexcept nogil:
    """Textures that run the same way in both images agree by chance more than their variance says."""
    cdef double widening = 1 + product(settings.grain_weight, max(shared_grain - settings.usual_grain, 0))
    return max(evidence / sqrt(widening), evidence - settings.most_grain_cost)


cdef double allowed_by_inner_radii(double observed, int32_t valid, const Settings* settings) noexcept nogil:
    """Where the inner radii show well and agree only by chance, the outer ones show one make of lens and not one eye.

    Mates would have the inner evidence m. With z observed, the log-likelihood ratio of mates to strangers is about
    m (z − m / 2). So the z that a match needs falls without limit as bits are hidden.
    """
    cdef double expected = product(settings.mates_inner_evidence, sqrt(valid + 1))
    cdef double needed = min(expected / 2 - settings.inner_doubt / expected, settings.enough_inner_evidence)
    if observed < needed:
        return settings.evidence_to_match - (needed - observed)
    return settings.evidence_to_match + product(settings.inner_leverage, observed - needed)


cdef void match_elastically(ElasticMatch* match, const uint8_t* a, const uint8_t* b, double cosine,
                            const Settings* settings, Findings* found) noexcept nogil:
    """Weigh a pair in up to three stages, since most are strangers whom the first dismisses.

    No stage takes the evidence below the limit for entering it. A pair would otherwise lose by being good enough.
    """
    cdef double textons = product(settings.texton_weight, cosine)
    cdef double allowed
    found.variance = look_roughly(match, a, b, settings)
    found.code_evidence = match.plain_surplus / spread(match, found.variance)
    found.evidence = found.code_evidence + textons
    found.turn = match.turn
    found.shared_grain = 0
    found.inner_evidence = 0

    if found.evidence > settings.evidence_to_examine:
        found.variance = chance_variance(match, False, settings.least_variance)
        found.code_evidence = best_path(match) / spread(match, found.variance)
        found.turn += mean_slip(match, &match.path, settings.phase_per_angle)
        found.shared_grain = shared_grain(match)
        found.evidence = without_grain(found.code_evidence, found.shared_grain, settings) + textons
        found.evidence = max(found.evidence, settings.evidence_to_examine)
    if match.swapped:
        found.turn = -found.turn

    if found.evidence > settings.evidence_to_check_inner:
        found.inner_evidence = inner_evidence(match, a, b, settings)
        allowed = allowed_by_inner_radii(found.inner_evidence, match.valid, settings)
        found.evidence = max(min(found.evidence, allowed), settings.evidence_to_check_inner)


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
                const int8_t[:, :] descriptors, const int64_t[::1] chosen, Settings settings, double[:, ::1] out):
    """Match a record with each chosen row. Each row of `out` is a Findings."""
    cdef Scratch scratch = Scratch()
    cdef ElasticMatch* match = <ElasticMatch*>scratch.take(sizeof(ElasticMatch))
    cdef double cosine
    cdef Py_ssize_t i, line, next_row
    with nogil:
        clear_paths(match)
        for i in range(chosen.shape[0]):
            next_row = chosen[min(i + 1, chosen.shape[0] - 1)]
            for line in range(2 * CODE_BYTES // 64):
                prefetch(&records[next_row, 64 * line])
            cosine = descriptor_cosine(&descriptor[0], &descriptors[chosen[i], 0], descriptor.shape[0])
            match_elastically(match, &record[0], &records[chosen[i], 0], cosine, &settings, <Findings*>&out[i, 0])
