// Runs portable ops in PyTorch.
//
// An op's arguments there are its *settings*, and then a tensor or a list for
// each input. The settings are a text, as in "epsilon=1,897988541;T=float32;".
// It has each attribute in the format of private/serialization.h, and each type
// by its name. What follows a | is for Python. Exported programs hold this
// text.

#ifndef PORTABLE_TORCH_ADAPTER_H_
#define PORTABLE_TORCH_ADAPTER_H_

#include <memory>
#include <string_view>

#include "portable/private/node.h"
#include "portable/torch/c_api.h"

namespace portable::internal::torch {

// nodes.cc
std::shared_ptr<const Node> node_for(int slot, std::string_view settings);

// kernel.cc
Kernel* kernel_of_slot(int slot);

}  // namespace portable::internal::torch

#endif  // PORTABLE_TORCH_ADAPTER_H_
