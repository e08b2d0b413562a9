// Keeps the plan of each description, so that a call reads only its
// fingerprint.

#include <cstring>
#include <mutex>
#include <unordered_map>

#include "portable/xla/call.h"

namespace portable::internal::xla {
namespace {

// XLA does not say when a program ends. A plan that is dropped is made again.
constexpr size_t kMostPlans = 4096;

class Plans {
 public:
  std::shared_ptr<const Plan> find(uint64_t fingerprint) {
    const std::lock_guard lock(mutex_);
    const auto found = plans_.find(fingerprint);
    return found == plans_.end() ? nullptr : found->second;
  }

  std::shared_ptr<const Plan> add(uint64_t fingerprint,
                                  std::string_view description) {
    // Calls of other plans go on while an op's `init` runs.
    const std::lock_guard only_one(adding_);
    if (auto plan = find(fingerprint)) return plan;
    auto plan = std::make_shared<const Plan>(read_plan(description));
    const std::lock_guard lock(mutex_);
    if (plans_.size() == kMostPlans) plans_.erase(plans_.begin());
    return plans_[fingerprint] = plan;
  }

 private:
  std::mutex mutex_, adding_;
  std::unordered_map<uint64_t, std::shared_ptr<const Plan>> plans_;
};

}  // namespace

std::shared_ptr<const Plan> plan_of(std::string_view description) {
  // It is never destroyed, as calls may run while the process ends.
  static Plans& plans = *new Plans();
  check<FailedPrecondition>(description.size() > kFingerprintDigits,
                            kOtherBuild);
  // Mixing the digits is quicker than reading them as a number.
  uint64_t digits[2];
  static_assert(sizeof digits == kFingerprintDigits);
  std::memcpy(digits, description.data(), sizeof digits);
  const uint64_t fingerprint =
      (digits[0] ^ digits[0] >> 29) * 0x9E3779B97F4A7C15 + digits[1];
  auto plan = plans.find(fingerprint);
  return plan ? plan : plans.add(fingerprint, description);
}

}  // namespace portable::internal::xla
