// The options of a TFLite node that holds a C struct, as MediaPipe's do, and
// not named attributes. An op reads them in `void read_options(RawOptions&)`.

#ifndef PORTABLE_RAW_OPTIONS_H_
#define PORTABLE_RAW_OPTIONS_H_

#include <cstddef>
#include <cstring>
#include <string_view>
#include <type_traits>

#include "portable/errors.h"

namespace portable {

class RawOptions {
 public:
  explicit RawOptions(std::string_view bytes) : bytes_(bytes) {}

  size_t remaining() const { return bytes_.size() - position_; }

  // Reads the next field, little-endian. It fails if the options end before
  // that.
  template <typename T>
  T next() {
    static_assert(std::is_arithmetic_v<T> && !std::is_same_v<T, bool>,
                  "Read a number, such as next<int32_t>(), and check it.");
    check(remaining() >= sizeof(T), "The options end after ", bytes_.size(),
          " bytes, and at least ", position_ + sizeof(T), " are needed.");
    T value;
    std::memcpy(&value, bytes_.data() + position_, sizeof(T));
    position_ += sizeof(T);
    return value;
  }

 private:
  std::string_view bytes_;
  size_t position_ = 0;
};

}  // namespace portable

#endif  // PORTABLE_RAW_OPTIONS_H_
