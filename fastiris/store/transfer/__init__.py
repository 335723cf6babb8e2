"""Move rows out of a gallery and towards another. Which of them may come in is decided in `enrolment`."""

from fastiris.store.transfer.copying import Progress, backup, export
from fastiris.store.transfer.deliveries import Delivery, SourceChangedError, export_delivery, gallery_delivery

__all__ = ["Delivery", "Progress", "SourceChangedError", "backup", "export", "export_delivery", "gallery_delivery"]
