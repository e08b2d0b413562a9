// The parts of the adapter that connects portable ops to TensorFlow's C API.

#ifndef PORTABLE_TF_ADAPTER_H_
#define PORTABLE_TF_ADAPTER_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "portable/private/node.h"
#include "portable/private/registry.h"
#include "portable/private/serialization.h"
#include "portable/tf/c_api.h"

namespace portable::internal::tf {

template <auto kDelete>
struct Deleter {
  template <typename T>
  void operator()(T* pointer) const {
    kDelete(pointer);
  }
};
using OwnedStatus = std::unique_ptr<TF_Status, Deleter<TF_DeleteStatus>>;
using OwnedTensor = std::unique_ptr<TF_Tensor, Deleter<TF_DeleteTensor>>;

// status.cc
void throw_if_failed(const TF_Status* status);
// Only a catch block may call this.
void set_to_current_failure(TF_Status* status) noexcept;

// definition.cc writes an op as REGISTER_OP takes it.
struct Definition {
  std::vector<std::string> inputs, outputs, attrs;
};
Definition define(const OpInfo& op);
DType dtype_from_number(int number);
int number_of(DType dtype);

// shape_inference.cc
void infer(const OpInfo& op, TF_ShapeInferenceContext* context,
           TF_Status* status) noexcept;

// construction.cc
struct Kernel {
  Node node;
  Serialized settings;  // An XLA kernel makes the node again from this.
};
void* create_kernel(const OpInfo& op, TF_OpKernelConstruction* construction,
                    bool is_for_xla) noexcept;
void destroy_kernel(void* kernel) noexcept;

// kernel.cc
OwnedTensor get_input(TF_OpKernelContext* context, int index, Shape& shape,
                      TF_Status* status);
void run_on_cpu(void* kernel, TF_OpKernelContext* context) noexcept;
void run_on_gpu(void* kernel, TF_OpKernelContext* context) noexcept;

// variables.cc holds the locks of a node's variables, for one call.
class LockedVariables {
 public:
  LockedVariables(const Node& node, TF_OpKernelContext* context,
                  TF_Status* status, bool is_on_gpu);
  LockedVariables(const LockedVariables&) = delete;
  ~LockedVariables();

  // No reader shares the result's memory, so the op may write to it.
  OwnedTensor tensor(int index) const;

 private:
  const Node& node_;
  TF_OpKernelContext* const context_;
  TF_Status* const status_;
  const bool is_on_gpu_;
  void* locks_ = nullptr;
};

// registration.cc
struct KernelKind {
  const char* device;
  void* (*create)(TF_OpKernelConstruction*);
  void (*run)(void* kernel, TF_OpKernelContext*);
  // Takes a dtype for each type attribute.
  bool (*serves)(const OpInfo& op, const List<DType>& dtypes);
  bool has_host_inputs = false;
};
void register_kernels(const OpInfo& op, const KernelKind& kind,
                      TF_Status* status);

// gpu_stream.cc says why no GPU kernel may run in this TensorFlow, or gives
// null.
const char* gpu_obstacle();
CUstream_st* stream_of(TF_OpKernelContext* context);

// xla_kernel.cc
void register_xla_kernels(const OpInfo& op, int slot, TF_Status* status);

// strings.cc. A `tensor` is the data of a string tensor.
std::vector<std::string_view> read_strings(const void* tensor, int64_t size);
void write_strings(const std::vector<std::string>& strings, void* tensor);

// thread_pool.cc
int pool_threads(TF_OpKernelContext* context);
void pool_schedule(TF_OpKernelContext* context, void (*task)(void*),
                   void* argument);

}  // namespace portable::internal::tf

#endif  // PORTABLE_TF_ADAPTER_H_
