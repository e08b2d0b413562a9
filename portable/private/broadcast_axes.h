// How an input of a transform is broadcast, for both devices.

#ifndef PORTABLE_PRIVATE_BROADCAST_AXES_H_
#define PORTABLE_PRIVATE_BROADCAST_AXES_H_

#include <vector>

#include "portable/shape.h"

namespace portable::internal {

struct BroadcastAxis {
  int64_t size, stride;  // The stride is 0 where the input is repeated.
};

// Lists the axes from the last to the first. Neighbours of one kind become one
// axis, and an input of the output's size has none. The shapes must have passed
// check_broadcasts.
std::vector<BroadcastAxis> broadcast_axes(const Shape& in, const Shape& out);

}  // namespace portable::internal

#endif  // PORTABLE_PRIVATE_BROADCAST_AXES_H_
