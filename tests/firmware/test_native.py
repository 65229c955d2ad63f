import subprocess

from twinloop.hardware.build_cache import cached_build
from twinloop.hardware.firmware_build import firmware_sources


def test_vectors_damage_and_fuzzing_pass_under_sanitizers():
    project = firmware_sources()
    library, tests = project / "lib/servo_board", project / "test/test_native"
    command = [
        *("g++", "-std=c++11", "-Wall", "-Wextra", "-Werror"),
        *("-fsanitize=address,undefined", "-fno-sanitize-recover=all"),
        *(f"-I{library}", "-isystem/usr/include/doctest", "-o", "native_tests"),
        *map(str, [tests / "main.cpp", *sorted(library.glob("*.cpp"))]),
    ]
    program = cached_build("native_tests", [command], [*library.iterdir(), *tests.iterdir()])
    # The leak checker needs ptrace, which containers often forbid. The firmware has no heap.
    environment = {"ASAN_OPTIONS": "detect_leaks=0"}
    result = subprocess.run([program], cwd=project, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Status: SUCCESS" in result.stdout
