// AddCustom for Huawei's Graph Engine, which finds it in libcust_opapi.so.

#include <cstdio>
#include <map>
#include <mutex>
#include <string>

#include "acl/acl_rt.h"
#include "graph/custom_op.h"
#include "launches.h"
#include "output.h"

namespace triton_add {
namespace {

// The Graph Engine takes only a code from an op, so the reason is printed.
bool Require(bool condition, const std::string& otherwise) {
  if (!condition) std::fprintf(stderr, "AddCustom: %s\n", otherwise.c_str());
  return condition;
}

bool Succeeded(const char* call, aclError error) {
  if (error == ACL_SUCCESS) return true;
  const char* reason = aclGetRecentErrMsg();
  return Require(false, std::string(call) + " failed with " +
                            std::to_string(error) + ". " +
                            (reason ? reason : ""));
}

#define CALL(function, ...) Succeeded(#function, function(__VA_ARGS__))

template <typename Kernel>
bool Load(aclrtFuncHandle& function) {
  aclrtBinaryLoadOption for_vector_cores = {};
  for_vector_cores.type = ACL_RT_BINARY_LOAD_OPT_MAGIC;
  for_vector_cores.value.magic = ACL_RT_BINARY_MAGIC_ELF_VECTOR_CORE;
  const aclrtBinaryLoadOptions options = {&for_vector_cores, 1};
  aclrtBinHandle binary = nullptr;
  if (!CALL(aclrtBinaryLoadFromData, Kernel::kBinary.data(),
            Kernel::kBinary.size(), &options, &binary)) {
    return false;
  }
  if (CALL(aclrtBinaryGetFunction, binary, Kernel::kEntry, &function)) {
    return true;
  }
  aclrtBinaryUnLoad(binary);
  return false;
}

template <typename Kernel>
bool LoadOnce(aclrtFuncHandle& function) {
  // Never freed, as another thread may launch while the process exits.
  static auto& by_context = *new std::map<aclrtContext, aclrtFuncHandle>;
  static auto& mutex = *new std::mutex;
  aclrtContext context;
  if (!CALL(aclrtGetCurrentContext, &context)) return false;
  const std::lock_guard lock(mutex);
  if (const auto found = by_context.find(context); found != by_context.end()) {
    function = found->second;
    return true;
  }
  if (!Load<Kernel>(function)) return false;
  by_context[context] = function;
  return true;
}

template <typename Kernel>
bool Launch(aclrtStream stream, const Operands& operands) {
  aclrtFuncHandle function = nullptr;
  void* ffts = nullptr;
  if (!LoadOnce<Kernel>(function)) return false;
  if (Kernel::kNeedsFfts && !CALL(aclrtGetHardwareSyncAddr, &ffts))
    return false;
  return ForEachLaunch<Kernel>(
      ffts, operands, [&](int32_t blocks, auto& arguments) {
        return CALL(aclrtLaunchKernelWithHostArgs, function, blocks, stream,
                    nullptr, &arguments, sizeof(arguments), nullptr, 0);
      });
}

std::string Describe(const gert::Shape& shape) {
  std::string text;
  for (size_t i = 0; i < shape.GetDimNum(); ++i) {
    text += (i ? "," : "") + std::to_string(shape.GetDim(i));
  }
  return "[" + text + "]";
}

bool CheckInputs(const gert::Tensor* x, const gert::Tensor* y) {
  if (!Require(x && y, "it needs two inputs.")) return false;
  if (x->GetOriginShape() != y->GetOriginShape()) {
    return Require(false, "it needs equal shapes, but x is " +
                              Describe(x->GetOriginShape()) + " and y is " +
                              Describe(y->GetOriginShape()) + ".");
  }
  const ge::DataType dtype = x->GetDataType();
  return Require(dtype == y->GetDataType() &&
                     (dtype == ge::DT_FLOAT || dtype == ge::DT_FLOAT16),
                 "on an NPU, x and y must both be half or both float32.") &&
         Require(x->GetStorageFormat() == y->GetStorageFormat() &&
                     x->GetStorageShape() == y->GetStorageShape(),
                 "x and y must have the same layout in memory.") &&
         Require(x->GetShapeSize() >= 0, "a dimension is not known.");
}

bool Run(gert::EagerOpExecutionContext& context) {
  const gert::Tensor *x = context.GetInputTensor(0),
                     *y = context.GetInputTensor(1);
  if (!CheckInputs(x, y)) return false;
  const bool is_half = x->GetDataType() == ge::DT_FLOAT16;
  const int element_bytes = is_half ? 2 : 4;
  gert::Tensor* z = OutputLike(context, *x, x->GetShapeSize() * element_bytes);
  if (!Require(z, "the output cannot be allocated.")) return false;
  if (x->GetShapeSize() == 0) return true;
  const Operands operands = {x->GetAddr(), y->GetAddr(), z->GetAddr(),
                             x->GetShapeSize(), element_bytes};
  if (!Require(operands.x && operands.y && operands.z,
               "a tensor has no memory on the device.")) {
    return false;
  }
  const auto launch = is_half ? Launch<ascend_kernels::add_fp16>
                              : Launch<ascend_kernels::add_fp32>;
  return launch(context.GetStream(), operands);
}

// The class's name is that of the op.
class AddCustom : public ge::EagerExecuteOp {
 public:
  ge::graphStatus Execute(gert::EagerOpExecutionContext* context) override {
    return context && Run(*context) ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
  }
};

REG_AUTO_MAPPING_OP(AddCustom);

}  // namespace
}  // namespace triton_add
