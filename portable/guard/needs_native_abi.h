// The headers beside this one stand in for those that a native op starts with.

#error \
    "A portable op includes no TensorFlow header. For REGISTER_OP, OpKernel, resources or XLA, set abi = 'native' in custom_op."

// #error lets the compiler go on, and bury the message. A missing file ends it.
#include <stopping here because of the error above>
