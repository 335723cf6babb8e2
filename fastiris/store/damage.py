"""The error that `repair` is for."""

from fastiris.errors import GalleryError

REMEDY = "; run `fastiris repair` on the gallery, or restore it from a backup"


class DamageError(GalleryError):
    """A file is not as it was written. The message never quotes an id, which may be the damaged part."""

    @property
    def finding(self) -> str:
        """The message without its remedy."""
        return str(self).removesuffix(REMEDY)


def damaged(what: object, how: str) -> DamageError:
    return DamageError(f"{what} is damaged: {how}{REMEDY}")
