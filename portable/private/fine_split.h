// A mode for tests, in which parallel_for splits even a short or cheap loop.

#ifndef PORTABLE_PRIVATE_FINE_SPLIT_H_
#define PORTABLE_PRIVATE_FINE_SPLIT_H_

namespace portable::internal {

// Returns the earlier setting. PORTABLE_SPLIT=fine turns it on from the start.
bool set_fine_split(bool on);

}  // namespace portable::internal

#endif  // PORTABLE_PRIVATE_FINE_SPLIT_H_
