#include "portable/tests/expect.h"

#include <cstdio>
#include <vector>

#include "portable/private/node.h"

namespace portable::tests {
namespace {

struct Test {
  const char* name;
  void (*body)();
};

std::vector<Test>& all_tests() {
  static std::vector<Test> tests;
  return tests;
}

const char* running = "";
int failures = 0;

// These go by the canonical numbers and not by Code, which checks them too.
constexpr const char* kCodeNames[] = {"Ok",
                                      "Cancelled",
                                      "Unknown",
                                      "InvalidArgument",
                                      "DeadlineExceeded",
                                      "NotFound",
                                      "AlreadyExists",
                                      "PermissionDenied",
                                      "ResourceExhausted",
                                      "FailedPrecondition",
                                      "Aborted",
                                      "OutOfRange",
                                      "Unimplemented",
                                      "Internal",
                                      "Unavailable",
                                      "DataLoss",
                                      "Unauthenticated"};

int run_all_tests() {
  for (const Test& test : all_tests()) {
    running = test.name;
    try {
      test.body();
    } catch (...) {
      report(__FILE__, __LINE__, "It threw " + current_error());
    }
  }
  std::printf("%zu tests, %d failures\n", all_tests().size(), failures);
  return failures > 0 || all_tests().empty();
}

}  // namespace

bool add_test(const char* name, void (*body)()) {
  all_tests().push_back({name, body});
  return true;
}

void report(const char* file, int line, const std::string& problem) {
  if (++failures > 50) return;  // A loop may fail on each of its turns.
  std::fprintf(stderr, "%s:%d: %s: %s\n", file, line, running, problem.c_str());
}

std::string current_error() {
  const internal::Failure failure = internal::current_failure();
  return text(kCodeNames[static_cast<int>(failure.code)], ": ",
              failure.message);
}

}  // namespace portable::tests

int main() { return portable::tests::run_all_tests(); }
