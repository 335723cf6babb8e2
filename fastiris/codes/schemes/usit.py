"""The scheme of USIT's ``qsw`` encoder, compared as its ``hd`` compares."""

from dataclasses import dataclass

from fastiris.codes.bits import CUSTOMARY_THRESHOLD, BitScheme


@dataclass(frozen=True, kw_only=True)
class UsitScheme(BitScheme):
    """One flat string, of twenty runs that each go round the iris."""

    def rotation_deg(self, index: int) -> float:
        return float(self.shifts[index]) * 360 / 512


USIT = UsitScheme(name="usit", version="qsw", shape=(10240,), max_shift=7, threshold=CUSTOMARY_THRESHOLD)
