// The IMU, read raw: its motion processor is known to hang. Registers are from RM-MPU-6000A.
#pragma once

#include <stdint.h>

#include "hal.h"
#include "messages.h"

namespace twinloop {

class Mpu6050 {
 public:
  explicit Mpu6050(Hal& hal) : hal_(hal) {}

  // Sets +-8 g and +-1000 degrees a second.
  bool begin();
  // False once a power dip has put the chip back to sleep, where its samples freeze.
  bool awake();
  bool read(ImuSample& sample);

  uint8_t id() const { return id_; }

 private:
  Hal& hal_;
  uint8_t id_ = 0;
};

}  // namespace twinloop
