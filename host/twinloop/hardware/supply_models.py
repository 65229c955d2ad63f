"""The bench supplies that we know: their Modbus registers, and what one count means.

The tables agree across several community drivers. There is no vendor table to check them against.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from twinloop.core.errors import DeviceError

# Both families have this many registers from address 0, and say their model within them.
IDENTITY_REGISTERS = 12
_HIGHEST_DPS_SETTING = 5000


@dataclass(frozen=True)
class Registers:
    model: int
    set_volts: int
    set_amps: int
    volts: int
    amps: int
    tripped: int
    limiting: int
    output: int


@dataclass(frozen=True)
class SupplyModel:
    name: str
    ids: range
    registers: Registers
    default_baud: int
    counts_per_volt: int
    counts_per_amp: int
    max_amps: float


_RIDEN = Registers(
    0, set_volts=8, set_amps=9, volts=10, amps=11, tripped=16, limiting=17, output=18
)
_DPS = Registers(11, set_volts=0, set_amps=1, volts=2, amps=3, tripped=7, limiting=8, output=9)

# The RD6012P (60125 and up) is left out: its current scale changes with a range setting.
MODELS = {
    model.name: model
    for model in (
        SupplyModel("RD6006", range(60060, 60065), _RIDEN, 115200, 100, 1000, 6),
        SupplyModel("RD6006P", range(60065, 60066), _RIDEN, 115200, 1000, 10000, 6),
        SupplyModel("RD6012", range(60120, 60125), _RIDEN, 115200, 100, 100, 12),
        SupplyModel("RD6018", range(60180, 60190), _RIDEN, 115200, 100, 100, 18),
        SupplyModel("DPS5005", range(5005, 5006), _DPS, 9600, 100, 1000, 5),
    )
}


def identify(first_registers: Sequence[int]) -> SupplyModel:
    # Where a DPS keeps its model, a Riden keeps a current, which may well read 5005.
    family = _DPS if first_registers[0] <= _HIGHEST_DPS_SETTING else _RIDEN
    model_id = first_registers[family.model]
    for model in MODELS.values():
        if model.registers == family and model_id in model.ids:
            return model
    raise DeviceError(
        f"The supply gives the unknown model number {model_id}, so nothing was written to it: a "
        f"wrong scale could mean ten times the voltage. Use one of {', '.join(MODELS)}, or "
        "remove [supply] from the rig file and set it by hand."
    )
