"""The real `pio` on the real project, cut off from the network, with local packages."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import pytest

from twinloop.core.errors import TwinloopError
from twinloop.emulator.terminal import Terminal
from twinloop.hardware.firmware_build import firmware_sources
from twinloop.hardware.flash import detect_board, upload

TWINLOOP = ("-c", "from twinloop.app.cli import main; main()")
PLATFORMS = Path(__file__).with_name("platformio_offline")
BOARD = {
    "name": "ATmega328P",
    "url": "",
    "vendor": "Arduino",
    "frameworks": ["arduino"],
    "build": {"mcu": "atmega328p", "f_cpu": "16000000L"},
    "upload": {"maximum_size": 30720, "maximum_ram_size": 2048},
}
UPLOAD_SPEEDS = {"nanoatmega328new": 115200, "nanoatmega328": 57600, "uno": 115200}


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
    for board, speed in UPLOAD_SPEEDS.items():
        upload = BOARD["upload"] | {"speed": speed}
        write_json(platforms / f"atmelavr/boards/{board}.json", BOARD | {"upload": upload})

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
def offline(tmp_path):
    """Runs Python with these arguments."""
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
        command = [*isolate, sys.executable, *arguments]
        return subprocess.run(
            command, cwd=project, env=environment, capture_output=True, text=True, timeout=180
        )

    return run


@pytest.fixture
def pio(offline):
    def run(*arguments):
        result = offline("-m", "platformio", *arguments)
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


@pytest.mark.parametrize(
    ("board", "options"),
    [
        # Its running firmware answers at the new bootloader's speed, and must not pass for one.
        ("nano_old_bootloader", []),
        ("uno", ["--blank"]),
    ],
)
def test_flash_uploads_through_a_real_bootloader_and_shakes_hands(offline, emulate, board, options):
    port = emulate("--board", board, *options)["port"]
    named = ["--board", board] if board == "uno" else []
    result = offline(*TWINLOOP, "flash", "--port", port, *named, "--json")
    assert result.returncode == 0, result.stderr
    expected = {"port": port, "board": board, "firmware": "0.2.0", "pca9685": True, "imu": True}
    assert json.loads(result.stdout) == expected


def test_a_failed_build_shows_the_cause_and_not_the_banner(offline, emulate, tmp_path):
    (tmp_path / "core/platforms/atmelavr/builder/main.py").write_text("raise Exception('no gcc')")
    result = offline(*TWINLOOP, "flash", "--port", emulate()["port"], "--board", "nano")
    assert result.returncode == 1 and "no gcc" in result.stderr and "GitHub" not in result.stderr


def test_a_failed_download_is_put_in_words(monkeypatch):
    # What pio 6.2 prints with no network, after a minute of retries.
    failed = subprocess.CompletedProcess([], 1, "Installing atmelavr\n", "HTTPClientError: \n")
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: failed)
    with closing(Terminal(115200)) as port, pytest.raises(TwinloopError, match="the internet"):
        upload(port.name, "nano")


def test_a_new_nanos_bootloader_is_recognised(emulate):
    assert detect_board(emulate("--board", "nano", "--blank")["port"]) == "nano"
