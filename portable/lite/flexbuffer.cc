#include "portable/lite/flexbuffer.h"

#include <cstring>

#include "portable/dtypes.h"
#include "portable/errors.h"

namespace portable::internal::lite {
namespace {

enum Type {
  kInt = 1,
  kUInt,
  kFloat,
  kKey,
  kString,
  kIndirectInt,
  kIndirectUInt,
  kIndirectFloat,
  kMap,
  kMixedList,
  kIntList,  // Lists of the next four types follow.
  kStringList = 15,
  // Pairs of uint and of float follow, and then the same for three and four
  // items.
  kIntPair,
  kBlob = 25,
  kBool,
  kBoolList = 36,
};

void expect(bool condition) {
  check(condition, "The options are not a valid FlexBuffer map.");
}

bool is_width(uint64_t bytes) {
  return bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8;
}

}  // namespace

FlexValue::FlexValue(std::string_view bytes, uint64_t at, int slot,
                     int packed_type)
    : bytes_(bytes),
      at_(at),
      slot_(slot),
      type_(packed_type >> 2),
      width_(1 << (packed_type & 3)) {}

// A position that went below zero has wrapped, and fails here too.
uint64_t FlexValue::read(uint64_t at, int width) const {
  expect(at <= bytes_.size() && uint64_t(width) <= bytes_.size() - at);
  uint64_t value = 0;
  std::memcpy(&value, bytes_.data() + at, width);
  return value;
}

uint64_t FlexValue::target() const {
  const uint64_t offset = read(at_, slot_);
  expect(offset <= at_);
  return at_ - offset;
}

std::vector<FlexValue::Entry> FlexValue::root_map(std::string_view bytes) {
  expect(bytes.size() >= 3 && is_width(bytes.back()));
  const uint64_t end = bytes.size() - 2;
  const FlexValue map(bytes, end - bytes.back(), bytes.back(),
                      uint8_t(bytes[end]));
  expect(map.type_ == kMap);

  const uint64_t key_width =
      map.read(map.target() - 2 * map.width_, map.width_);
  expect(is_width(key_width));
  const FlexValue keys(
      bytes, map.target() - 3 * map.width_, map.width_,
      (kIntList + kKey - kInt) << 2 | __builtin_ctz(key_width));
  // No op has nearly so many options, and each key costs a search for its end.
  expect(keys.size() == map.size() && map.size() <= 256);
  std::vector<Entry> entries;
  for (uint64_t i = 0; i < map.size(); ++i) {
    entries.emplace_back(keys[i].string(), map[i]);
  }
  return entries;
}

bool FlexValue::is_integer() const {
  return type_ == kInt || type_ == kUInt || type_ == kBool ||
         type_ == kIndirectInt || type_ == kIndirectUInt;
}

bool FlexValue::is_float() const {
  return type_ == kFloat || type_ == kIndirectFloat;
}

bool FlexValue::is_string() const {
  return type_ == kKey || type_ == kString || type_ == kBlob;
}

bool FlexValue::is_list() const {
  return (kMixedList <= type_ && type_ < kBlob) || type_ == kBoolList;
}

// Returns the value's bits, and how many bytes they are.
std::pair<uint64_t, int> FlexValue::scalar() const {
  if (kIndirectInt <= type_ && type_ <= kIndirectFloat) {
    return {read(target(), width_), width_};
  }
  return {read(at_, slot_), slot_};
}

int64_t FlexValue::integer() const {
  const auto [bits, bytes] = scalar();
  if (type_ == kInt || type_ == kIndirectInt) {
    const int unused = 64 - 8 * bytes;
    return int64_t(bits << unused) >> unused;
  }
  check(bits <= INT64_MAX, "An option is ", bits, ", which is too large.");
  return bits;
}

double FlexValue::real() const {
  if (is_integer()) return integer();
  const auto [bits, bytes] = scalar();
  expect(bytes >= 4);
  return bytes == 4 ? bit_cast<float>(uint32_t(bits)) : bit_cast<double>(bits);
}

std::string_view FlexValue::string() const {
  const std::string_view rest = bytes_.substr(target());
  const uint64_t length =
      type_ == kKey ? rest.find('\0') : read(target() - width_, width_);
  expect(length <= rest.size());
  return rest.substr(0, length);
}

uint64_t FlexValue::size() const {
  const bool is_fixed = kIntPair <= type_ && type_ < kBlob;
  const uint64_t count =
      is_fixed ? 2 + (type_ - kIntPair) / 3 : read(target() - width_, width_);
  expect(count <= (bytes_.size() - target()) / width_);
  return count;
}

FlexValue FlexValue::operator[](uint64_t index) const {
  int packed_type;
  if (type_ == kMap || type_ == kMixedList) {
    packed_type = read(target() + size() * width_ + index, 1);
  } else if (type_ == kBoolList) {
    packed_type = kBool << 2;
  } else if (type_ == kStringList) {
    packed_type = kKey << 2;  // The width of their lengths is not stored.
  } else if (type_ >= kIntPair) {
    packed_type = (kInt + (type_ - kIntPair) % 3) << 2;
  } else {
    packed_type = (kInt + type_ - kIntList) << 2;
  }
  return FlexValue(bytes_, target() + index * width_, width_, packed_type);
}

}  // namespace portable::internal::lite
