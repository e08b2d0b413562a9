// The objects that from_file and from_bytes build, and that calls share. Each
// lives while a node or a call keeps it.

#ifndef PORTABLE_PRIVATE_OBJECT_CACHE_H_
#define PORTABLE_PRIVATE_OBJECT_CACHE_H_

#include <memory>
#include <vector>

#include "portable/private/op_info.h"

namespace portable::internal {

class CachedObject;

// The most recently used comes first. Only object_cache.cc touches it, under a
// lock.
using KeptObjects = std::vector<std::shared_ptr<CachedObject>>;

// Returns whether the library calls from_file, and this op has both a Context
// and a string that could be a path.
bool may_read_a_file(const OpInfo& op);

}  // namespace portable::internal

#endif  // PORTABLE_PRIVATE_OBJECT_CACHE_H_
