"""What one service takes on. Past these it answers at once."""

MAX_BODY_BYTES = 32 * 2**20
MAX_IMAGES = 32  # in one request, counting those inside records, and templates
MAX_IN_FLIGHT = 64  # for each token, so that busy doors cannot keep out an erasure
MAX_UPLOAD_S = 60  # a stalled upload must not keep its place for ever
