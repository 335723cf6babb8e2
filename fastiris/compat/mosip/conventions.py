"""What both adapters say alike."""

from fastiris.audit import timestamp


def mosip_time() -> str:
    """The present time as MOSIP writes it, such as 2020-03-29T07:01:24.692Z."""
    return timestamp().replace("+00:00", "Z")
