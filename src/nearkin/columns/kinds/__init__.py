"""The kinds of column. A new kind is a file here and an entry in this list."""

from nearkin.columns.encoder import Encoder
from nearkin.columns.kinds.category import CategoryEncoder, CodeEncoder
from nearkin.columns.kinds.date import DateEncoder
from nearkin.columns.kinds.free_text import TextEncoder
from nearkin.columns.kinds.number import NumberEncoder
from nearkin.columns.kinds.quantity import QuantityEncoder
from nearkin.columns.kinds.vector import VectorEncoder

# The first that detects a column takes it. Categories take whatever is left.
ENCODERS: tuple[type[Encoder], ...] = (
    VectorEncoder,
    TextEncoder,
    NumberEncoder,
    QuantityEncoder,  # its kind is "number" too, and being later it is the one that users choose
    DateEncoder,
    CodeEncoder,
    CategoryEncoder,
)
