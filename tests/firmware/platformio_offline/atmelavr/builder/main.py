from SCons.Script import AlwaysBuild, Default, DefaultEnvironment

env = DefaultEnvironment()
env.Replace(
    AR="avr-gcc-ar",
    CC="avr-gcc",
    CXX="avr-g++",
    RANLIB="avr-gcc-ranlib",
    PROGNAME="firmware",
    PROGSUFFIX=".elf",
    SIZECHECKCMD="avr-size -A -d $SOURCES",
    SIZEPROGREGEXP=r"^\.(?:text|data)\s+(\d+)",
    SIZEDATAREGEXP=r"^\.(?:data|bss|noinit)\s+(\d+)",
)
image = env.Command(
    "$BUILD_DIR/firmware.hex", env.BuildProgram(), "avr-objcopy -O ihex -R .eeprom $SOURCE $TARGET"
)
env.Depends(image, "checkprogsize")
Default(image)
upload = "avrdude -c arduino -p $BOARD_MCU -P $UPLOAD_PORT -b $UPLOAD_SPEED -D -Uflash:w:$SOURCE:i"
AlwaysBuild(env.Alias("upload", image, upload))
