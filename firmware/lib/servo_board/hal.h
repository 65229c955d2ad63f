// All that the logic needs from a board, so that it also runs in native tests.
#pragma once

#include <stdint.h>

namespace twinloop {

class Hal {
 public:
  // Wire silently drops anything past this, the register's address included.
  static const uint8_t kMaxI2cWrite = 32;

  // Both return false on a refusal or a timeout, and never wait for long.
  virtual bool i2c_write(uint8_t address, const uint8_t* bytes, uint8_t size) = 0;
  virtual bool i2c_read(uint8_t address, uint8_t first_register, uint8_t* bytes, uint8_t size) = 0;

  virtual void serial_write(uint8_t byte) = 0;
  virtual void pause_us(uint16_t duration) = 0;

  bool set_register(uint8_t address, uint8_t which, uint8_t value) {
    const uint8_t bytes[] = {which, value};
    return i2c_write(address, bytes, sizeof bytes);
  }

 protected:
  ~Hal() = default;
};

}  // namespace twinloop
