"""Which hosts may be spoken to without encryption."""

import ipaddress


def is_loopback(host: str) -> bool:
    """Whether a host is surely this machine. No name is looked up, since it could change its meaning later.

    >>> is_loopback("::1"), is_loopback("localhost"), is_loopback("0.0.0.0")
    (True, True, False)
    """
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
