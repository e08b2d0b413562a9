// The library's own threads, for a framework that lends it none.

#ifndef PORTABLE_PRIVATE_OWN_POOL_H_
#define PORTABLE_PRIVATE_OWN_POOL_H_

#include "portable/private/system.h"

namespace portable::internal {

// Has another thread call task(argument), or throws. The pool grows to the most
// `helpers` that were asked for. A task must not wait for a later one.
void schedule_on_own_pool(int helpers, void (*task)(void*), void* argument);

// These stand for PORTABLE_THREAD_POOL being unset, 0, own and 1.
enum class AskedPool { kAny, kNone, kOwn, kFrameworks };
AskedPool asked_pool();

}  // namespace portable::internal

#endif  // PORTABLE_PRIVATE_OWN_POOL_H_
