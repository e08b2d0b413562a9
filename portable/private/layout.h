// Binds an op's arguments to the flat rows of tensors that frameworks have.

#ifndef PORTABLE_PRIVATE_LAYOUT_H_
#define PORTABLE_PRIVATE_LAYOUT_H_

#include <string>
#include <vector>

#include "portable/private/op_info.h"

namespace portable::internal {

// There is one for each length of a signature.
using Lengths = List<int64_t>;
inline constexpr int64_t kUnknownLength = -1;

// A Side is the inputs of one node, or its outputs.
class Side {
 public:
  struct Tensor {
    std::string name;  // A name is like x, or parts[2].
    Argument argument;
    int item;  // This is its position in its list.
  };

  Side(const List<const char*>& names, const List<Argument>& arguments,
       const Lengths& lengths);

  int size() const { return tensors_.size(); }
  const Tensor& operator[](int index) const { return tensors_[index]; }
  const char* name(int index) const { return tensors_[index].name.c_str(); }
  int start(int argument) const { return starts_[argument]; }
  Arguments over(Buffer* tensors) const { return {tensors, starts_, count_}; }

 private:
  std::vector<Tensor> tensors_;
  int starts_[kMaxItems + 1] = {};
  int count_;
};

struct Layout {
  Layout(const OpInfo& op, const Lengths& lengths);

  // Returns the input whose memory this output may take, or -1.
  int reused_input(int output) const {
    const int argument = outputs[output].argument.reused_input;
    return argument < 0 ? -1 : inputs.start(argument) + outputs[output].item;
  }

  const OpInfo& op;
  const Side inputs, outputs;
  const bool has_state = op.signature.has_state();
  const int variables = op.signature.variables();
};

// Finds the unknown or missing lengths that follow from the numbers of tensors,
// and returns whether all are then known.
bool complete_lengths(const OpInfo& op, int inputs, int outputs,
                      Lengths& lengths);

// Checks the tensors' dtypes, and returns one for each type attribute.
List<DType> bind_dtypes(const Layout& layout, const std::vector<DType>& inputs,
                        const std::vector<DType>& outputs);

const char* name_of(DType dtype);  // The name is NumPy's.
size_t element_bytes(DType dtype);

}  // namespace portable::internal

#endif  // PORTABLE_PRIVATE_LAYOUT_H_
