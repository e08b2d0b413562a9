#include "portable/private/environment_variables.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <string_view>
#include <utility>
#include <vector>

#include "portable/private/system.h"

namespace portable::internal {
namespace {

struct KnownVariable {
  std::string_view name;
  std::string_view values[3];
  // Other programs have variables that start with PORTABLE_ too, so only a name
  // within this many edits counts as misspelt.
  size_t edits;
};

constexpr KnownVariable kKnownVariables[] = {
    {"PORTABLE_GPU", {"0", "1"}, 0},
    {"PORTABLE_SPLIT", {"fine"}, 1},
    {"PORTABLE_THREAD_POOL", {"0", "1", "own"}, 2},
    {"PORTABLE_VECTOR_BYTES", {"16", "32", "64"}, 2},
    {"PORTABLE_XLA", {"0", "1"}, 0},
};

// Returns Levenshtein's distance, and ignores the case of `given`.
size_t edits_between(std::string_view given, std::string_view capitals) {
  std::vector<size_t> row(capitals.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (char letter : given) {
    if ('a' <= letter && letter <= 'z') letter += 'A' - 'a';
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter != capitals[i - 1]);
      diagonal = std::exchange(
          row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

std::string fault_in_value(const KnownVariable& known, std::string_view value) {
  if (value.empty()) return "";
  std::string allowed;
  for (const std::string_view each : known.values) {
    if (each == value) return "";
    if (!each.empty()) allowed.append(each).append(", ");
  }
  return "The environment variable " + std::string(known.name) + " is '" +
         std::string(value) + "'. Set it to " + allowed + "or nothing.";
}

std::string fault_in_entry(std::string_view entry) {
  const size_t equals = entry.find('=');
  if (equals == entry.npos) return "";
  const std::string_view name = entry.substr(0, equals);
  for (const KnownVariable& known : kKnownVariables) {
    if (name == known.name)
      return fault_in_value(known, entry.substr(equals + 1));
    // Few names pass the first test, which spares the second.
    if (std::abs(int(name.size() - known.name.size())) <= int(known.edits) &&
        edits_between(name, known.name) <= known.edits) {
      return "The environment variable " + std::string(name) +
             " is set, but no op reads it. Rename it to " +
             std::string(known.name) + ", or unset it.";
    }
  }
  return "";
}

}  // namespace

std::string fault_in_variables(const char* const* entries) {
  for (; entries && *entries; ++entries) {
    if (std::string fault = fault_in_entry(*entries); !fault.empty())
      return fault;
  }
  return "";
}

// The text is never destroyed, as calls may run while the process ends.
const std::string& fault_in_variables() {
  static const auto* fault = new std::string(fault_in_variables(environment()));
  return *fault;
}

}  // namespace portable::internal
