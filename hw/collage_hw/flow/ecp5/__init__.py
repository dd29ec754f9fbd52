"""What Yosys leaves undone for an ECP5: it goes between Yosys and nextpnr, and changes no behaviour."""

from .block_ram import use_normal_writes, use_output_registers
from .carry_chains import pack_carry_chains
from .floorplan import Floorplan, apply_floorplan
from .netlist import Netlist

__all__ = ["Floorplan", "pack"]


def pack(netlist: Netlist, floorplan: Floorplan = "off") -> list[str]:
    """Rewrite `netlist`, and say what was done. The floorplan is for a wide core on an 85F."""
    luts = len(netlist.of_type("LUT4"))
    pack_carry_chains(netlist)
    folded = luts - len(netlist.of_type("LUT4"))
    use_normal_writes(netlist)
    use_output_registers(netlist)
    rams = [ram["parameters"] for ram in netlist.of_type("DP16KD").values()]
    registered = sum("OUTREG" in (ram.get("REGMODE_A"), ram.get("REGMODE_B")) for ram in rams)
    return [
        f"Packed: {folded:,} LUTs into carry cells, and output registers into {registered} of {len(rams)} "
        "block RAMs",
        f"Pinned: {apply_floorplan(netlist, floorplan)}",
    ]
