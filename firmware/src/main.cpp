// Pins, timing and the boot counter. The behaviour is in lib/servo_board.
#include <Arduino.h>
#include <avr/eeprom.h>
#include <avr/sleep.h>
#include <controller.h>

#include "arduino_hal.h"

namespace {

// Front right, front left, back left, back right. D2 is left to the IMU's unused interrupt wire.
const uint8_t kFootPins[] = {4, 5, 6, 7};

// The two 100 Hz jobs take turns, so that each is over before a command can arrive in full.
const int32_t kJobIntervalUs = 5000;
// A job that is due waits this long for a frame on its way in.
const int32_t kGiveWayUs = 2500;

ArduinoHal hal;
twinloop::Controller controller(hal);
uint32_t next_job_us;
bool report_is_next;

uint16_t count_this_boot() {
  // Stored inverted, so that an erased EEPROM reads as zero.
  uint16_t* const cell = nullptr;
  const uint16_t count = ~eeprom_read_word(cell) + 1;
  eeprom_update_word(cell, ~count);
  return count;
}

uint8_t read_feet() {
  uint8_t feet = 0;
  for (uint8_t foot = 0; foot < sizeof kFootPins; ++foot) {
    if (digitalRead(kFootPins[foot]) == LOW) feet |= 1 << foot;
  }
  return feet;
}

void run_job_if_due() {
  const uint32_t now_us = micros();
  const int32_t late_us = now_us - next_job_us;
  if (late_us < (controller.receiving() ? kGiveWayUs : 0)) return;
  next_job_us = (late_us < kJobIntervalUs ? next_job_us : now_us) + kJobIntervalUs;
  if (report_is_next) {
    controller.report(now_us, read_feet());
  } else {
    controller.tend_servos(millis());
  }
  report_is_next = !report_is_next;
}

// Serial traffic and the millisecond timer both end the sleep.
void sleep_unless_input_waits() {
  noInterrupts();
  const bool idle = Serial.available() == 0;
  if (idle) {
    sleep_enable();
    interrupts();  // takes effect after the next instruction, so no wake-up is lost
    sleep_cpu();
    sleep_disable();
  }
  interrupts();
}

}  // namespace

void setup() {
  hal.begin();
  controller.begin();
  controller.set_boot_count(count_this_boot());
  for (uint8_t pin : kFootPins) pinMode(pin, INPUT_PULLUP);
  set_sleep_mode(SLEEP_MODE_IDLE);
  next_job_us = micros();
}

void loop() {
  const int byte = Serial.read();
  if (byte >= 0) controller.receive(byte, millis());
  run_job_if_due();
  if (byte < 0) sleep_unless_input_waits();
}
