"""What both adapters say alike."""

import ipaddress

from fastiris.audit import timestamp


def mosip_time() -> str:
    """The present time as MOSIP writes it, such as 2020-03-29T07:01:24.692Z."""
    return timestamp().replace("+00:00", "Z")


def is_loopback(host: str) -> bool:
    """Whether a host is surely this machine. No name is looked up, since it could change its meaning later.

    >>> is_loopback("::1"), is_loopback("localhost"), is_loopback("0.0.0.0")
    (True, True, False)
    """
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
