#include "mpu6050.h"

namespace twinloop {
namespace {

const uint8_t kAddress = 0x68;

const uint8_t kSampleRateDivider = 0x19;
const uint8_t kAccelXHigh = 0x3B;
const uint8_t kPowerManagement = 0x6B;
const uint8_t kWhoAmI = 0x75;

const uint8_t kGyroClock = 0x01;
const uint8_t kLowPass42Hz = 0x03;  // below the 50 Hz that sampling at 100 Hz can carry
const uint8_t kGyro1000Dps = 0x10;
const uint8_t kAccel8G = 0x10;

int16_t big_endian(const uint8_t* bytes) {
  return static_cast<int16_t>(static_cast<uint16_t>(bytes[0]) << 8 | bytes[1]);
}

}  // namespace

bool Mpu6050::begin() {
  // Clones answer with many ids and share these registers, so the id is reported, not judged.
  const uint8_t settings[] = {kSampleRateDivider, 0, kLowPass42Hz, kGyro1000Dps, kAccel8G};
  return hal_.i2c_read(kAddress, kWhoAmI, &id_, 1) &&
         hal_.set_register(kAddress, kPowerManagement, kGyroClock) &&
         hal_.i2c_write(kAddress, settings, sizeof settings);
}

bool Mpu6050::awake() {
  uint8_t power;
  return hal_.i2c_read(kAddress, kPowerManagement, &power, 1) && power == kGyroClock;
}

bool Mpu6050::read(ImuSample& sample) {
  uint8_t bytes[14];  // acceleration, temperature, rotation
  if (!hal_.i2c_read(kAddress, kAccelXHigh, bytes, sizeof bytes)) return false;
  for (uint8_t axis = 0; axis < 3; ++axis) {
    sample.accel[axis] = big_endian(bytes + 2 * axis);
    sample.gyro[axis] = big_endian(bytes + 8 + 2 * axis);
  }
  return true;
}

}  // namespace twinloop
