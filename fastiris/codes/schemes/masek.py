"""The scheme of Masek's algorithm, with the threshold that its Python port ships."""

from fastiris.codes.bits import BitScheme

MASEK = BitScheme(name="masek", shape=(20, 480), rotation_step=2, max_shift=8, threshold=0.38)
