"""The real Arduino bootloaders, from Debian's arduino-core-avr."""

from dataclasses import dataclass

from twinloop.hardware.build_cache import cached_build
from twinloop.hardware.firmware_build import ARDUINO, flash_image

_FOLDER = ARDUINO / "bootloaders"
# Where a reset lands: the BOOTSZ fuses give a Nano 2 KiB for its bootloader, and an Uno 512 bytes.
_NANO_ENTRY, _UNO_ENTRY = 0x7800, 0x7E00


@dataclass(frozen=True)
class Bootloader:
    image: bytes
    address: int
    entry: int


def bootloader_of(board: str) -> Bootloader:
    """`board` is an environment of platformio.ini."""
    if board == "nano_old_bootloader":
        return Bootloader(_atmegaboot(), _NANO_ENTRY, _NANO_ENTRY)
    return Bootloader(_optiboot(), _UNO_ENTRY, {"nano": _NANO_ENTRY, "uno": _UNO_ENTRY}[board])


def _atmegaboot() -> bytes:
    source = _FOLDER / "atmega/ATmegaBOOT_168_atmega328.hex"
    convert = ["avr-objcopy", "-I", "ihex", "-O", "binary", str(source), "atmegaboot.bin"]
    return cached_build("atmegaboot.bin", [convert], [source]).read_bytes()


def _optiboot() -> bytes:
    """Debian's own build overruns the flash. Without the blinking at the start, it fits."""
    source = _FOLDER / "optiboot/optiboot.c"
    command = [
        *("avr-gcc", "-mmcu=atmega328p", "-Os", "-fno-inline-small-functions"),
        *("-fno-split-wide-types", "-nostartfiles", "-nostdlib"),
        *("-DF_CPU=16000000L", "-DBAUD_RATE=115200", "-DLED_START_FLASHES=0"),
        f"-Wl,--relax,--section-start=.text={_UNO_ENTRY:#x},--section-start=.version=0x7ffe",
        *(str(source), "-o", "optiboot.elf"),
    ]
    return flash_image(cached_build("optiboot.elf", [command], [source]))
