"""Other systems' files and interfaces. Each module is imported at first use."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules=["masek", "open_iris", "osiris", "usit"])
