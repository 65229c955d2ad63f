#include "framing.h"

namespace twinloop {
namespace {

const uint8_t kEnd = 0xC0;
const uint8_t kEscape = 0xDB;
const uint8_t kEscapedEnd = 0xDC;
const uint8_t kEscapedEscape = 0xDD;

void send_escaped(Hal& hal, uint8_t byte) {
  if (byte == kEnd || byte == kEscape) {
    hal.serial_write(kEscape);
    byte = byte == kEnd ? kEscapedEnd : kEscapedEscape;
  }
  hal.serial_write(byte);
}

}  // namespace

uint16_t crc_update(uint16_t crc, uint8_t byte) {
  // Eight rounds of x^16 + x^12 + x^5 + 1 at once, without a table.
  uint8_t high = (crc >> 8) ^ byte;
  high ^= high >> 4;
  const uint16_t term = high;
  return (crc << 8) ^ (term << 12) ^ (term << 5) ^ term;
}

void send_frame(Hal& hal, const Frame& frame) {
  // The leading kEnd cuts off any noise that came before.
  hal.serial_write(kEnd);
  send_escaped(hal, frame.kind);
  send_escaped(hal, frame.sequence);
  uint16_t crc = crc_update(crc_update(kCrcStart, frame.kind), frame.sequence);
  for (uint8_t i = 0; i < frame.size; ++i) {
    send_escaped(hal, frame.payload[i]);
    crc = crc_update(crc, frame.payload[i]);
  }
  send_escaped(hal, crc >> 8);
  send_escaped(hal, crc & 0xFF);
  hal.serial_write(kEnd);
}

FrameReader::Result FrameReader::feed(uint8_t byte) {
  if (byte == kEnd) return finish();
  if (escaped_) {
    escaped_ = false;
    if (byte != kEscapedEnd && byte != kEscapedEscape) damaged_ = true;
    byte = byte == kEscapedEnd ? kEnd : kEscape;
  } else if (byte == kEscape) {
    escaped_ = true;
    return kNothing;
  }
  if (size_ == sizeof bytes_) {
    damaged_ = true;
  } else {
    bytes_[size_++] = byte;
    crc_ = crc_update(crc_, byte);
  }
  return kNothing;
}

FrameReader::Result FrameReader::finish() {
  Result result = kDamaged;
  if (size_ == 0 && !escaped_) {
    result = kNothing;
  } else if (size_ >= kOverhead && !escaped_ && !damaged_ && crc_ == 0) {
    // A message followed by its own CRC, high byte first, has a CRC of zero.
    frame_ = {bytes_[0], bytes_[1], bytes_ + 2, static_cast<uint8_t>(size_ - kOverhead)};
    result = kFrame;
  }
  crc_ = kCrcStart;
  size_ = 0;
  escaped_ = damaged_ = false;
  return result;
}

}  // namespace twinloop
