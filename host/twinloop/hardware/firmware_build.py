"""Finds the firmware's sources, and builds them with Debian's AVR toolchain."""

from collections.abc import Sequence
from pathlib import Path

from twinloop.core.errors import TwinloopError
from twinloop.hardware.build_cache import cached_build, require_packages

ARDUINO = Path("/usr/share/arduino/hardware/arduino/avr")
_CORE = ARDUINO / "cores/arduino"
_WIRE = ARDUINO / "libraries/Wire/src"

TOOLCHAIN: dict[str, str | Path] = {
    "gcc-avr": "avr-gcc",
    "binutils-avr": "avr-objcopy",
    "avr-libc": Path("/usr/lib/avr/include/avr/io.h"),
    "arduino-core-avr": _CORE / "Arduino.h",
}

_TARGET = ["-mmcu=atmega328p", "-Os", "-flto", "-ffunction-sections", "-fdata-sections"]
# Debian's float.h lacks DECIMAL_DIG in C++, and the core needs it.
_DEFINES = ["-DF_CPU=16000000L", "-DARDUINO=10808", "-DDECIMAL_DIG=__DECIMAL_DIG__"]
_CPP = ["-std=gnu++11", "-fno-exceptions", "-fno-threadsafe-statics"]
_ARDUINO_SOURCES = [
    _CORE / "wiring.c",
    _CORE / "wiring_digital.c",
    _CORE / "hooks.c",
    _CORE / "main.cpp",
    _CORE / "abi.cpp",
    _CORE / "HardwareSerial.cpp",
    _CORE / "HardwareSerial0.cpp",
    _CORE / "Print.cpp",
    _WIRE / "Wire.cpp",
    _WIRE / "utility/twi.c",
]


def firmware_sources() -> Path:
    """The PlatformIO project: inside the package when installed, else in the checkout."""
    here = Path(__file__).resolve().parent
    for folder in (here / "firmware", here.parent.parent.parent / "firmware"):
        if (folder / "platformio.ini").is_file():
            return folder
    raise TwinloopError(f"The firmware's sources are missing from {here}. Reinstall twinloop.")


def build_firmware() -> Path:
    """The firmware as an ELF file, for a Nano or an Uno."""
    project = firmware_sources()
    return build_sketch([project / "src", project / "lib/servo_board"])


def build_sketch(folders: Sequence[Path]) -> Path:
    """An ELF file from the C++ in `folders`, which may use Serial, Wire and digital pins."""
    require_packages("Building the firmware", TOOLCHAIN)
    folders = [folder.resolve() for folder in folders]
    sources = _ARDUINO_SOURCES + [p for folder in folders for p in sorted(folder.glob("*.cpp"))]
    headers = [path for folder in folders for path in folder.glob("*.h")]
    includes = [f"-I{path}" for path in (_CORE, ARDUINO / "variants/standard", _WIRE, *folders)]
    compiler = ["avr-gcc", *_TARGET, *_DEFINES, *includes]
    in_c = [path for path in sources if path.suffix == ".c"]
    in_cpp = [str(path) for path in sources if path.suffix == ".cpp"]
    objects = [f"{path.stem}.o" for path in in_c]
    commands = [
        [*compiler, "-std=gnu11", "-c", *map(str, in_c)],
        [*compiler, *_CPP, *in_cpp, *objects, "-Wl,--gc-sections", "-o", "firmware.elf"],
    ]
    return cached_build("firmware.elf", commands, sources + headers)


def flash_image(elf: Path) -> bytes:
    """What a programmer would write to flash, from address zero."""
    extract = ["avr-objcopy", "-O", "binary", "-j", ".text", "-j", ".data", str(elf.resolve())]
    return cached_build("flash.bin", [[*extract, "flash.bin"]], [elf]).read_bytes()
