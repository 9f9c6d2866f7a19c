"""The kinds of model that a score may blend. A model file can hold those listed here."""

from nearkin.space.members.networks import Networks
from nearkin.space.members.terms import Terms
from nearkin.space.members.trees import Trees
from nearkin.space.members.word_weights import Words

__all__ = ["Networks", "Terms", "Trees", "Words"]
