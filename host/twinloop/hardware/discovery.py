"""What is plugged in, by names that survive replugging. Nothing is opened."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from serial.tools.list_ports import comports

from twinloop.hardware.ports import BY_SERIAL_NUMBER

DEV = Path("/dev")
# Arduino's two, then FTDI's and WCH's adapters, which Nanos and their clones carry.
_LIKELIEST_VENDORS = (0x2341, 0x2A03, 0x0403, 0x1A86)


@dataclass(frozen=True)
class Found:
    name: str
    description: str


def find_ports(dev: Path = DEV) -> list[Found]:
    """USB serial ports, the likeliest Arduino first."""
    rank = {vendor: place for place, vendor in enumerate(_LIKELIEST_VENDORS)}
    ports = [port for port in comports() if port.vid is not None]
    ports.sort(key=lambda port: (rank.get(port.vid or 0, len(rank)), port.device))
    alike = Counter((port.vid, port.pid, port.serial_number) for port in ports)
    found = []
    for port in ports:
        # CH340s have no serial number, so two of them differ only in the socket that they are in.
        unique = alike[port.vid, port.pid, port.serial_number] == 1
        links = (dev / "serial" / ("by-id" if unique else "by-path")).glob("*")
        names = sorted(str(link) for link in links if link.resolve() == Path(port.device))
        if unique and port.serial_number:
            names.append(BY_SERIAL_NUMBER + port.serial_number)
        found.append(Found([*names, port.device][0], port.description))
    return found


def find_cameras(dev: Path = DEV) -> list[Found]:
    """Only Linux names its cameras. Each one's further nodes carry metadata, not pictures."""
    links = sorted((dev / "v4l/by-id").glob("*-video-index0"))
    return [Found(str(link), link.resolve().name) for link in links]
