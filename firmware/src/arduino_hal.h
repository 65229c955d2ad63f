// The serial port and an I2C bus that frees itself, on an ATmega328P.
#pragma once

#include <hal.h>

class ArduinoHal final : public twinloop::Hal {
 public:
  void begin();

  bool i2c_write(uint8_t address, const uint8_t* bytes, uint8_t size) override;
  bool i2c_read(uint8_t address, uint8_t first_register, uint8_t* bytes, uint8_t size) override;
  void serial_write(uint8_t byte) override;
  void pause_us(uint16_t duration) override;
};
