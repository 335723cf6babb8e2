"""The policy of merge, import and rename."""

from fastiris.store.transfer import Transfer

__all__ = ["Transfer"]
