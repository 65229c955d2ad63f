#include "arduino_hal.h"

#include <Arduino.h>
#include <Wire.h>

namespace {

const uint32_t kBaud = 115200;
const uint32_t kI2cHz = 400000;
// The longest transfer takes 1 ms. The serial buffer holds 5.5 ms of input.
const uint32_t kI2cTimeoutUs = 2500;
const uint8_t kHalfClockUs = 5;

// The lines are open drain: pull them low or let them go, but never drive them high.
void pull_low(uint8_t pin) {
  digitalWrite(pin, LOW);
  pinMode(pin, OUTPUT);
  delayMicroseconds(kHalfClockUs);
}

void let_go(uint8_t pin) {
  pinMode(pin, INPUT_PULLUP);
  delayMicroseconds(kHalfClockUs);
}

// A chip that lost count holds SDA low until it is clocked to the end of its byte, which Wire's
// own timeout does not do. The AVR's watchdog is no way out: it traps the old Nano bootloader.
void clear_and_start_bus() {
  let_go(SDA);
  let_go(SCL);
  for (uint8_t clocks = 0; clocks < 9 && digitalRead(SDA) == LOW; ++clocks) {
    pull_low(SCL);
    let_go(SCL);
  }
  pull_low(SDA);  // START, then STOP
  let_go(SDA);

  Wire.begin();
  Wire.setClock(kI2cHz);
  Wire.setWireTimeout(kI2cTimeoutUs, true);
}

bool settle(bool succeeded) {
  if (!Wire.getWireTimeoutFlag() && (succeeded || digitalRead(SDA) == HIGH)) return succeeded;
  Wire.end();
  clear_and_start_bus();
  return false;
}

}  // namespace

void ArduinoHal::begin() {
  // A reset in the middle of a read leaves the bus stuck too.
  clear_and_start_bus();
  Serial.begin(kBaud);
}

bool ArduinoHal::i2c_write(uint8_t address, const uint8_t* bytes, uint8_t size) {
  Wire.beginTransmission(address);
  Wire.write(bytes, size);
  return settle(Wire.endTransmission() == 0);
}

bool ArduinoHal::i2c_read(uint8_t address, uint8_t first_register, uint8_t* bytes, uint8_t size) {
  if (!i2c_write(address, &first_register, 1)) return false;
  if (!settle(Wire.requestFrom(address, size) == size)) return false;
  for (uint8_t i = 0; i < size; ++i) bytes[i] = Wire.read();
  return true;
}

void ArduinoHal::serial_write(uint8_t byte) { Serial.write(byte); }

void ArduinoHal::pause_us(uint16_t duration) { delayMicroseconds(duration); }
