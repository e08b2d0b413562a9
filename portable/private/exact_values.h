// TensorFlow stores a float attribute in 32 bits. The TFLite converter drops an
// empty list and a list of bools, keeps no length for a list's strings, and
// makes a subnormal float zero. So an op with such an attribute has one more,
// in which Python repeats those values.
//
// Saved models hold that text, so its form must stay. Each attribute is its
// name, "=", its items and ";". An item is its bytes in hexadecimal and ",". A
// double has 8 bytes and a float 4, lowest first, and a bool has one:
//
//   scale=9a9999999999b93f,;axes=;flags=01,00,;words=610062,;

#ifndef PORTABLE_PRIVATE_EXACT_VALUES_H_
#define PORTABLE_PRIVATE_EXACT_VALUES_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "portable/private/op_info.h"

namespace portable::internal {

inline constexpr char kExactValues[] = "tfop_exact";

bool has_exact_values(const OpInfo& op);

// Corrects `values`, which a model has stored, from the text. That is empty in
// an older model. Returns a bit for each attribute that the text names.
uint32_t apply_exact_values(const OpInfo& op, std::string_view text,
                            std::vector<AttrValue>& values);

}  // namespace portable::internal

#endif  // PORTABLE_PRIVATE_EXACT_VALUES_H_
