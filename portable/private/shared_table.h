// Lets all who ask for one op with the same settings share one value.

#ifndef PORTABLE_PRIVATE_SHARED_TABLE_H_
#define PORTABLE_PRIVATE_SHARED_TABLE_H_

#include <map>
#include <mutex>

#include "portable/private/serialization.h"

namespace portable::internal {

// Returns the T of this op and these settings. It calls `make` unless someone
// still holds that T.
template <typename T, typename Make>
std::shared_ptr<const T> find_or_make(const OpInfo& op, Serialized settings,
                                      const Make& make) {
  // These are never destroyed, as calls may run while the process ends.
  static auto& mutex = *new std::mutex();
  static auto& table = *new std::map<Serialized, std::weak_ptr<const T>>();
  settings.push_back(reinterpret_cast<intptr_t>(&op));
  const std::lock_guard lock(mutex);
  if (auto known = table[settings].lock()) return known;
  for (auto entry = table.begin(); entry != table.end();) {
    entry = entry->second.expired() ? table.erase(entry) : std::next(entry);
  }
  const std::shared_ptr<const T> made = make();
  table[settings] = made;
  return made;
}

}  // namespace portable::internal

#endif  // PORTABLE_PRIVATE_SHARED_TABLE_H_
