// TFLite's tensors: their dtypes, shapes and strings.

#include <cstdlib>
#include <cstring>
#include <new>

#include "portable/lite/adapter.h"

namespace portable::internal::lite {
namespace {

struct LiteType {
  int number;  // TFLite gives the dtype this number.
  DType dtype;
};

constexpr LiteType kTypes[] = {
    {1, DType::kFloat32},   {2, DType::kInt32},     {kUInt8Type, DType::kUInt8},
    {4, DType::kInt64},     {5, DType::kString},    {6, DType::kBool},
    {7, DType::kInt16},     {8, DType::kComplex64}, {9, DType::kInt8},
    {10, DType::kHalf},     {11, DType::kFloat64},  {12, DType::kComplex128},
    {13, DType::kUInt64},   {16, DType::kUInt32},   {17, DType::kUInt16},
    {19, DType::kBFloat16},
};

// A string tensor holds a count, an offset for each string and for their end,
// and then the characters.
int64_t word_at(const Tensor& tensor, int64_t index) {
  int32_t word;
  std::memcpy(&word, static_cast<const char*>(tensor.data) + 4 * index, 4);
  return word;
}

}  // namespace

DType dtype_of(const Tensor& tensor, const std::string& name) {
  check(!tensor.sparsity, name, " is sparse. Convert without sparsity.");
  for (const LiteType& type : kTypes) {
    if (type.number != tensor.type) continue;
    const bool is_integer = type.dtype < DType::kHalf;
    check(!is_integer || !tensor.quantisation.kind, name, " is quantised to ",
          name_of(type.dtype),
          ", but a portable op takes only plain numbers. Keep this op in "
          "float when you convert the model.");
    return type.dtype;
  }
  throw InvalidArgument(name, " has the TFLite type number ", tensor.type,
                        ", which a portable op cannot take.");
}

Shape shape_of(const Tensor& tensor, const char* name) {
  check(tensor.dims != nullptr, name, " has no shape.");
  Shape shape;
  for (const int size : *tensor.dims) {
    check(size >= 0, name, " has a negative size. Resize the model's inputs.");
    shape.append(size);
  }
  return shape;
}

void make_dynamic(Tensor& tensor) {
  if (tensor.storage == kDynamic) return;
  tensor.storage = kDynamic;
  tensor.data = nullptr;  // It lay in the arena.
}

void resize(LiteContext& context, Tensor& tensor, const Shape& shape) {
  for (const Dim size : shape) {
    check(size <= INT32_MAX, "The shape ", shape, " is too large for TFLite.");
  }
  void* memory = std::malloc(sizeof(int) * (1 + shape.rank()));
  if (!memory) throw std::bad_alloc();
  Ints* dims = new (memory) Ints{shape.rank()};
  int* next = dims->begin();
  for (const Dim size : shape) *next++ = int64_t(size);
  check<ResourceExhausted>(context.resize(&context, &tensor, dims) == kOk,
                           "TFLite cannot make a tensor of shape ", shape, ".");
}

std::vector<std::string_view> read_strings(const Tensor& tensor,
                                           int64_t count) {
  const char* damaged = "A string tensor is damaged, or has not been set.";
  const int64_t bytes = tensor.bytes;
  check(count == 0 || (tensor.data && count + 2 <= bytes / 4 &&
                       word_at(tensor, 0) == count),
        damaged);
  std::vector<std::string_view> strings;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t begin = word_at(tensor, i + 1), end = word_at(tensor, i + 2);
    check(0 <= begin && begin <= end && end <= bytes, damaged);
    strings.emplace_back(static_cast<const char*>(tensor.data) + begin,
                         end - begin);
  }
  return strings;
}

void write_strings(LiteContext& context, Tensor& tensor, const Shape& shape,
                   const std::vector<std::string>& strings) {
  std::vector<int32_t> words = {int32_t(strings.size())};
  int64_t bytes = 4 * (strings.size() + 2);
  for (const std::string& text : strings) {
    words.push_back(bytes);
    bytes += text.size();
  }
  words.push_back(bytes);

  // The runtime allocates no memory for strings, but must be the one to free
  // it. So it is asked for bytes, in a rank that it cannot take for the last.
  Shape of_bytes = {bytes};
  if (tensor.dims && tensor.dims->size == 1) of_bytes.append(1);
  struct AsBytes {
    ~AsBytes() { tensor.type = type; }
    Tensor& tensor;
    int type;
  };
  {
    const AsBytes restore{tensor, std::exchange(tensor.type, kUInt8Type)};
    resize(context, tensor, of_bytes);
  }
  if (!tensor.data) throw std::bad_alloc();
  resize(context, tensor, shape);

  char* out = static_cast<char*>(tensor.data);
  std::memcpy(out, words.data(), 4 * words.size());
  for (size_t i = 0; i < strings.size(); ++i) {
    strings[i].copy(out + words[i + 1], strings[i].size());
  }
}

}  // namespace portable::internal::lite
