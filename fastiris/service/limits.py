"""What one service takes on. Past these limits it answers at once."""

MAX_BODY_BYTES = 32 * 2**20
MAX_TEXT_BYTES = 4096  # of a text field or a URL-encoded body: room for the longest id in any charset
MAX_IMAGES = 32  # in one request, counting those inside records, and templates
MAX_IMAGE_PIXELS = 52_000_000  # a phone's largest photograph
MAX_REQUEST_PIXELS = 80_000_000  # room for `MAX_IMAGES` frames of 1920×1080
MAX_IN_FLIGHT = 64  # for each token, so that busy doors cannot keep out an erasure
MAX_UPLOAD_S = 60  # a stalled upload must not keep its place for ever
MAX_CONNECTIONS = 1024
MAX_PAGE_SIZE = 1000  # ids
DOOR_ATTEMPTS = 120  # that may fail in a minute: room for a camera that sends many frames of a stranger

# A request past either of these is large. Large ones take turns on a thread of their own, and so delay no others.
MAX_SMALL_IMAGES = 8
MAX_SMALL_PIXELS = 4_200_000  # two frames of 1920×1080
MAX_LARGE_IN_FLIGHT = 8
