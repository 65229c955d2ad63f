// A re-creation of how Ant-IRL's firmware works, as a baseline. It is not that project's code.
//
// Bare two-byte words at 9600 baud, one blocking I2C write for each servo, 44 bytes of telemetry
// and a 5 ms delay in every loop. Plain IMU reads of the same length stand in for the DMP's FIFO.
#include <Arduino.h>
#include <Wire.h>

const uint8_t kDriver = 0x40;
const uint8_t kImu = 0x68;

void set_register(uint8_t address, uint8_t which, uint8_t value) {
  Wire.beginTransmission(address);
  Wire.write(which);
  Wire.write(value);
  Wire.endTransmission();
}

void move_servo(uint16_t word) {
  const uint16_t count = (600UL + (word >> 3)) * 25 / 122;
  const uint8_t bytes[] = {uint8_t(0x06 + 4 * (8 + (word & 7))), 0, 0, lowByte(count),
                           highByte(count)};
  Wire.beginTransmission(kDriver);
  Wire.write(bytes, sizeof bytes);
  Wire.endTransmission();
}

void send_telemetry() {
  uint8_t packet[44] = {};
  for (uint8_t i = 0; i < 42; ++i) {
    if (i % 21 == 0) Wire.requestFrom(kImu, uint8_t(21), uint32_t(0x3B), uint8_t(1), uint8_t(1));
    packet[i] = Wire.read();
  }
  Serial.write(packet, sizeof packet);
}

void setup() {
  Serial.begin(9600);
  Wire.begin();
  Wire.setClock(400000);
  set_register(kDriver, 0xFE, 121);
  set_register(kDriver, 0x00, 0x20);
  set_register(kImu, 0x6B, 0x01);
}

void loop() {
  static uint8_t upper;
  while (Serial.available()) {
    const uint8_t byte = Serial.read();
    if (byte & 0x80) {
      move_servo(upper << 7 | (byte & 0x7F));
    } else {
      upper = byte;
    }
  }
  send_telemetry();
  delay(5);
}
