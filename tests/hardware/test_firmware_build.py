import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from twinloop.core.errors import MissingTool, TwinloopError
from twinloop.hardware import firmware_build
from twinloop.hardware.build_cache import cached_build, require_packages


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/twinloop"


def test_the_firmware_uses_under_70_percent_of_flash_and_ram():
    elf = firmware_build.build_firmware()
    table = subprocess.check_output(["avr-size", elf], text=True)
    text, data, bss = map(int, table.splitlines()[1].split()[:3])
    assert text + data == len(firmware_build.flash_image(elf)) < 0.7 * 30720
    assert data + bss < 0.7 * 2048


def test_the_sources_are_found_and_built_where_a_wheel_puts_them(tmp_path, monkeypatch):
    expected = firmware_build.flash_image(firmware_build.build_firmware())
    package = tmp_path / "site packages/twinloop/hardware"
    shutil.copytree(firmware_build.firmware_sources(), package / "firmware")
    monkeypatch.setattr(firmware_build, "__file__", str(package / "firmware_build.py"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert firmware_build.firmware_sources() == package / "firmware"
    assert firmware_build.flash_image(firmware_build.build_firmware()) == expected


def test_a_build_is_repeated_only_when_its_input_changes(tmp_path, cache):
    source = tmp_path / "source"

    def build(content):
        source.write_text(content)
        product = cached_build("copy", [["cp", str(source), "copy"]], [source])
        assert product.read_text() == content
        return product.stat().st_ino

    assert build("one") == build("one") != build("two")


def test_racing_builds_all_get_the_whole_product(cache):
    commands = [["sh", "-c", "echo a > out; sleep 0.05; echo b >> out"]]
    with ThreadPoolExecutor(4) as pool:
        texts = pool.map(lambda _: cached_build("out", commands, []).read_text(), range(8))
    assert set(texts) == {"a\nb\n"}
    assert len(list(cache.iterdir())) == 1


def test_a_failed_build_says_why_and_leaves_nothing(cache):
    with pytest.raises(TwinloopError, match="no good"):
        cached_build("out", [["sh", "-c", "touch out; echo no good >&2; false"]], [])
    assert not list(cache.iterdir())


def test_an_unusable_cache_folder_is_explained(cache):
    cache.parent.touch()
    with pytest.raises(TwinloopError, match="XDG_CACHE_HOME"):
        cached_build("out", [["touch", "out"]], [])


def test_only_the_missing_packages_are_asked_for(tmp_path):
    provides = {"dash": "sh", "tool": "no-such-tool", "here": tmp_path, "lib": tmp_path / "lib.h"}
    with pytest.raises(MissingTool, match=r"sudo apt-get install tool lib$"):
        require_packages("This", provides)


def test_a_checkout_builds_its_own_sources_and_not_the_copy_that_pip_installs():
    assert firmware_build.firmware_sources() == Path(__file__).resolve().parents[2] / "firmware"
