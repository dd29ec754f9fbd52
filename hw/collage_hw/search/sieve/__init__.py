"""An exact sieve: narrow trees rule most centres out by their sketches, and one full tree measures the rest."""

from .sieve import Sieve

__all__ = ["Sieve"]
