// Reads the FlexBuffer in which the converter stores a node's attributes. The
// bytes come from a model file, so each access is checked, and throws.

#ifndef PORTABLE_LITE_FLEXBUFFER_H_
#define PORTABLE_LITE_FLEXBUFFER_H_

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace portable::internal::lite {

class FlexValue {
 public:
  using Entry = std::pair<std::string_view, FlexValue>;

  // Returns the entries of the map that `bytes` must be.
  static std::vector<Entry> root_map(std::string_view bytes);

  bool is_integer() const;  // A bool counts as an integer.
  bool is_float() const;
  bool is_string() const;
  bool is_list() const;

  int64_t integer() const;
  double real() const;
  std::string_view string() const;
  uint64_t size() const;
  FlexValue operator[](uint64_t index) const;

 private:
  FlexValue(std::string_view bytes, uint64_t at, int slot, int packed_type);

  uint64_t read(uint64_t at, int width) const;
  uint64_t target() const;
  std::pair<uint64_t, int> scalar() const;

  std::string_view bytes_;
  uint64_t at_;  // The value lies here, or else the offset back to it.
  int slot_;     // It takes this many bytes there.
  int type_;
  int width_;  // Each item that the offset leads to has this many bytes.
};

}  // namespace portable::internal::lite

#endif  // PORTABLE_LITE_FLEXBUFFER_H_
