"""An exact sieve: sketches rule most centres out, and one full tree measures the rest."""

from .sieve import Sieve

__all__ = ["Sieve"]
