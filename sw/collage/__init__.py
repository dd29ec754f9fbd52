"""The Collage algorithm: configuration, fixed point, golden model, files, saved state and driver."""

from .calibration import Calibration
from .config import CoreConfig, Settings
from .engine import Engine, Outcome, Table
from .errors import CollageError
from .estimator import Collage
from .fast_model import FastModel
from .model import Model
from .presets import preset
from .relations import Link, Relations
from .scale import Scale
from .state import Modes, State
from .windows import Windows

__all__ = [
    "Calibration",
    "Collage",
    "CollageError",
    "CoreConfig",
    "Engine",
    "FastModel",
    "Link",
    "Model",
    "Modes",
    "Outcome",
    "Relations",
    "Scale",
    "Settings",
    "State",
    "Table",
    "Windows",
    "preset",
]
