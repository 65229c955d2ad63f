// One translation unit, because compiling doctest's header takes longer than all the tests.
#define DOCTEST_CONFIG_IMPLEMENT
#define DOCTEST_CONFIG_SUPER_FAST_ASSERTS
#include <doctest.h>

#include "damage_tests.h"
#include "servo_bank_tests.h"
#include "vector_tests.h"

int main(int argc, char** argv) {
  doctest::Context context;
  // PlatformIO lists only the cases that print something.
  context.setOption("duration", true);
  context.applyCommandLine(argc, argv);
  return context.run();
}
