"""The real `pio` on the real project, cut off from the network, with local packages."""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from twinloop.hardware.firmware_build import firmware_sources

PLATFORMS = Path(__file__).with_name("platformio_offline")
BOARD = {
    "name": "ATmega328P",
    "url": "",
    "vendor": "Arduino",
    "frameworks": ["arduino"],
    "build": {"mcu": "atmega328p", "f_cpu": "16000000L"},
    "upload": {"maximum_size": 30720, "maximum_ram_size": 2048},
}


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def register(folder, kind, owner, release, **extra):
    """Make `folder` look like a package that PlatformIO has already installed."""
    identity = {"name": folder.name, "version": release}
    manifest = "package.json" if kind == "tool" else f"{kind}.json"
    write_json(folder / manifest, identity | extra)
    spec = {"owner": owner, "name": folder.name}
    write_json(folder / ".piopm", identity | {"type": kind, "spec": spec})


def install_packages(core, project):
    scons = core / "packages/tool-scons"
    major, minor, patch = map(int, version("SCons").split(".")[:3])
    register(scons, "tool", "platformio", f"4.{major}{minor:02}{patch:02}.0")
    (scons / "scons.py").write_text("import SCons.Script\nSCons.Script.main()\n")

    platforms = shutil.copytree(PLATFORMS, core / "platforms")
    arduino = {"arduino": {"script": "builder/arduino.py"}}
    register(platforms / "native", "platform", "platformio", "1.0.0", title="Native")
    register(
        platforms / "atmelavr", "platform", "platformio", "1.0.0", title="AVR", frameworks=arduino
    )
    for board in ("nanoatmega328new", "nanoatmega328", "uno"):
        write_json(platforms / f"atmelavr/boards/{board}.json", BOARD)

    # Debian's header, under a version that satisfies whichever 2.4 release PlatformIO asks for.
    for environment in ("nano", "native"):
        doctest = project / f".pio/libdeps/{environment}/doctest"
        register(shutil.copytree("/usr/include/doctest", doctest), "library", "doctest", "2.4.99")


def without_network():
    if shutil.which("unshare"):
        for command in (["unshare", "-n"], ["unshare", "-rn"]):
            if subprocess.run([*command, "true"], capture_output=True).returncode == 0:
                return command
    pytest.skip("unshare is not permitted here, so pio cannot be kept off the network")


@pytest.fixture
def pio(tmp_path):
    isolate = without_network()
    project = shutil.copytree(
        firmware_sources(), tmp_path / "firmware", ignore=shutil.ignore_patterns(".pio")
    )
    install_packages(tmp_path / "core", project)
    environment = os.environ | {
        "PLATFORMIO_CORE_DIR": str(tmp_path / "core"),
        "PLATFORMIO_SETTING_ENABLE_TELEMETRY": "no",
    }

    def run(*arguments):
        command = [*isolate, sys.executable, "-m", "platformio", *arguments]
        result = subprocess.run(
            command, cwd=project, env=environment, capture_output=True, text=True, timeout=180
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run


def test_pio_builds_firmware_that_works_with_room_to_spare(pio, tmp_path, make_bench):
    output = pio("run")
    assert make_bench(firmware=tmp_path / "firmware/.pio/build/nano/firmware.elf").start().shows()
    for memory in ("RAM", "Flash"):
        assert 5 < float(re.search(rf"{memory}:.*?([\d.]+)%", output)[1]) < 70


def test_pio_runs_the_native_tests(pio):
    sources = (firmware_sources() / "test/test_native").glob("*.h")
    cases = sum(path.read_text().count("TEST_CASE(") for path in sources)
    assert f"{cases} test cases: {cases} succeeded" in pio("test", "-e", "native")
