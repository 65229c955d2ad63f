from SCons.Script import DefaultEnvironment

ARDUINO = "/usr/share/arduino/hardware/arduino/avr"
TARGET = ["-mmcu=$BOARD_MCU", "-Os", "-flto"]

env = DefaultEnvironment()
env.Append(
    ASPPFLAGS=[*TARGET, "-x", "assembler-with-cpp"],
    CCFLAGS=[*TARGET, "-ffunction-sections", "-fdata-sections"],
    CFLAGS=["-std=gnu11"],
    CXXFLAGS=["-std=gnu++11", "-fno-exceptions", "-fno-threadsafe-statics"],
    CPPDEFINES=[("F_CPU", "$BOARD_F_CPU"), ("ARDUINO", 10808), ("DECIMAL_DIG", "__DECIMAL_DIG__")],
    CPPPATH=[f"{ARDUINO}/cores/arduino", f"{ARDUINO}/variants/standard"],
    LIBSOURCE_DIRS=[f"{ARDUINO}/libraries"],
    LINKFLAGS=[*TARGET, "-Wl,--gc-sections"],
)
env.Prepend(LIBS=[env.BuildLibrary("$BUILD_DIR/core", f"{ARDUINO}/cores/arduino")])
