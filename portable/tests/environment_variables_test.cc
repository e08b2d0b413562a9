#include "portable/private/environment_variables.h"

#include "portable/tests/expect.h"

namespace portable::tests {
namespace {

std::string fault_with(const char* entry) {
  const char* entries[] = {"HOME=/", "PORTABLE_XLA=0", entry, nullptr};
  return internal::fault_in_variables(entries);
}

TEST(AllowedValuesAndOtherProgramsVariablesPass) {
  for (const char* entry :
       {"PORTABLE_THREAD_POOL=own", "PORTABLE_THREAD_POOL=", "PORTABLE_GPU=1",
        "PORTABLE_SPLIT=fine", "PORTABLE_VECTOR_BYTES=64", "PORTABLE_CPU=yes",
        "PORTABLE=1", "PORTABLE_EXECUTABLE_DIR=/", "PORTABLE_SPLIT"}) {
    EXPECT_EQ(fault_with(entry), "");
  }
  EXPECT_EQ(internal::fault_in_variables(nullptr), "");
}

TEST(WrongValueGetsTheAllowedOnes) {
  EXPECT_EQ(fault_with("PORTABLE_THREAD_POOL=onw"),
            "The environment variable PORTABLE_THREAD_POOL is 'onw'. Set it to "
            "0, 1, own, or nothing.");
  for (const char* entry : {"PORTABLE_XLA=false", "PORTABLE_GPU=00",
                            "PORTABLE_SPLIT=1", "PORTABLE_VECTOR_BYTES=256"}) {
    EXPECT(fault_with(entry).find("Set it to") != std::string::npos);
  }
}

TEST(MisspeltNameGetsTheNearestOne) {
  EXPECT_EQ(fault_with("PORTABLE_THREADPOOL=0"),
            "The environment variable PORTABLE_THREADPOOL is set, but no op "
            "reads it. Rename it to PORTABLE_THREAD_POOL, or unset it.");
  for (const char* entry :
       {"PORTABLE_THRAED_POOL=0", "portable_xla=0", "PORTABLE_SPLITS=fine",
        "PORTABLE_VECTOR_BYTE=16"}) {
    EXPECT(fault_with(entry).find("Rename it to") != std::string::npos);
  }
}

}  // namespace
}  // namespace portable::tests
