// What the files of the TFLite adapter share.

#ifndef PORTABLE_LITE_ADAPTER_H_
#define PORTABLE_LITE_ADAPTER_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "portable/lite/abi.h"
#include "portable/private/node.h"
#include "portable/private/registry.h"

namespace portable::internal::lite {

// options.cc: makes the op's node from named attributes, or from a raw struct.
std::unique_ptr<Node> create_node(const OpInfo& op, std::string_view options,
                                  const std::vector<DType>& inputs,
                                  const std::vector<DType>& outputs);

// tensors.cc
DType dtype_of(const Tensor& tensor, const std::string& name);
Shape shape_of(const Tensor& tensor, const char* name);
void make_dynamic(Tensor& tensor);
void resize(LiteContext& context, Tensor& tensor, const Shape& shape);
std::vector<std::string_view> read_strings(const Tensor& tensor, int64_t count);
void write_strings(LiteContext& context, Tensor& tensor, const Shape& shape,
                   const std::vector<std::string>& strings);

// kernel.cc: a node's user data. `original` is the node that a delegate has
// replaced, or null.
void* new_kernel(const OpInfo& op, std::string_view options,
                 const LiteNode* original) noexcept;
Registration registration_with(decltype(Registration::init) init,
                               const char* name);

// Finds the op for a name in a model, or returns -1. No op can have a name such
// as acme.my_op, so the one with the same letters and digits serves that, such
// as Acme>MyOp. tfop/doctor/lite.py has this rule too.
int slot_for(std::string_view name);

}  // namespace portable::internal::lite

#endif  // PORTABLE_LITE_ADAPTER_H_
