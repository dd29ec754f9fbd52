"""The FPGAs that the flow can place and route for, and the limits on their clocks that nextpnr ignores."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from collage import CollageError

Family = Literal["ecp5", "ice40", "xilinx7", "gowin"]

SPEED_GRADES = (6, 7, 8)
"""An ECP5's, slowest first."""

# The shortest half of a clock cycle in picoseconds, by write mode and grade, from Project Trellis's database.
_BLOCK_RAM_PULSES = {
    "NORMAL": {6: 2359, 7: 1967, 8: 1842},
    "WRITETHROUGH": {6: 2341, 7: 1954, 8: 1831},
    "READBEFOREWRITE": {6: 3235, 7: 2581, 8: 2335},
}
_ULTRAPLUS_MHZ = {"SB_SPRAM256KA": 70.0, "SB_RAM40_4K": 150.0}  # from the iCE40 UltraPlus data sheet


@dataclass(frozen=True)
class Device:
    """`options` name it to nextpnr, and `target_mhz` is the clock that nextpnr aims for."""

    family: Family
    options: str
    target_mhz: int


_ECP5 = "--package CABGA381 --placer static"
DEVICES = {
    "ecp5-25f": Device("ecp5", f"--25k {_ECP5}", 200),
    "ecp5-45f": Device("ecp5", f"--45k {_ECP5}", 200),
    "ecp5-85f": Device("ecp5", f"--85k {_ECP5}", 200),
    "ice40-up5k": Device("ice40", "--up5k --package sg48", 60),
}


def find_device(name: str) -> Device:
    if name not in DEVICES:
        raise CollageError(f"the device must be one of {', '.join(DEVICES)}, not {name!r}")
    return DEVICES[name]


def checked_grade(device: str, speed_grade: int | None) -> int | None:
    """An ECP5 is taken to be of the slowest grade unless told otherwise. An UltraPlus has none."""
    if find_device(device).family != "ecp5":
        if speed_grade is not None:
            raise CollageError(f"the {device} has no speed grades")
        return None
    if speed_grade is not None and speed_grade not in SPEED_GRADES:
        raise CollageError(f"an ECP5's speed grade must be 6, 7 or 8, not {speed_grade!r}")
    return speed_grade or SPEED_GRADES[0]


def part_name(device: str, speed_grade: int | None) -> str:
    return device if speed_grade is None else f"{device}, speed grade {speed_grade}"


def nextpnr_command(device: str, speed_grade: int | None, limit_mhz: float | None = None) -> list[str]:
    """`$NEXTPNR_ECP5` or `$NEXTPNR_ICE40` may name a native program, as it does for Amaranth."""
    chosen = find_device(device)
    program = os.environ.get(f"NEXTPNR_{chosen.family.upper()}") or f"yowasp-nextpnr-{chosen.family}"
    target = min(chosen.target_mhz, int(limit_mhz or chosen.target_mhz))
    speed = ["--speed", str(speed_grade)] if speed_grade else []
    return [program, *chosen.options.split(), *speed, "--freq", str(target)]


def ram_kinds(cells: Iterable[Any]) -> list[str]:
    """What `ram_limit_mhz` needs to know of the cells of a Yosys netlist."""
    kinds = set()
    for cell in cells:
        if cell["type"] in ("DP16KD", "PDPW16KD"):
            kinds |= {cell["parameters"].get(f"WRITEMODE_{port}", "NORMAL") for port in "AB"}
        kinds |= {kind for kind in _ULTRAPLUS_MHZ if cell["type"].startswith(kind)}
    return sorted(kinds)


def ram_limit_mhz(kinds: Iterable[str], speed_grade: int | None) -> float | None:
    """The fastest clock of even duty that all these RAMs can take, or None if there are none."""
    if speed_grade is None:
        return min((_ULTRAPLUS_MHZ[kind] for kind in kinds), default=None)
    return min((5e5 / _BLOCK_RAM_PULSES[kind][speed_grade] for kind in kinds), default=None)
