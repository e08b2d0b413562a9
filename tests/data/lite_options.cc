// For each line "OP HEX", prints what the op makes of those options.

#include <iostream>
#include <string>
#include <vector>

#include "examples/segmentation_ops/cc/window.h"
#include "portable/lite/adapter.h"
#include "portable/op.h"

namespace op = portable;

template <typename... Parts>
void print(const Parts&... parts) {
  std::cout << op::Unknown(parts...).what();
}

struct Idle {
  static op::Shape shape() { return {}; }
  static void compute(op::Output<float>) {}
};

struct Named : Idle {
  bool flag = false;
  int64_t number = 7;
  float ratio = 0.5;
  std::string text;
  std::vector<int64_t> numbers;
  std::vector<float> ratios;
  std::vector<std::string> words;

  void init() const {
    std::vector<size_t> lengths = {text.size()};
    for (const std::string& word : words) lengths.push_back(word.size());
    print(flag, ' ', number, ' ', ratio, ' ', numbers, ratios, lengths);
  }
};
PORTABLE_OP(op::Op<Named>("Named")
                .outputs("y")
                .attr("flag", &Named::flag)
                .attr("number", &Named::number)
                .attr("ratio", &Named::ratio)
                .attr("text", &Named::text)
                .attr("numbers", &Named::numbers)
                .attr("ratios", &Named::ratios)
                .attr("words", &Named::words));

struct Raw : segmentation::Pooling, Idle {
  void init() const {
    Pooling::init();
    print(padding, ' ', strides, filter_size);
  }
};
PORTABLE_OP(op::Op<Raw>("Raw").outputs("y"));

int main() {
  namespace lite = op::internal::lite;
  for (std::string name, hex; std::cin >> name >> hex; std::cout << std::endl) {
    // Of the exact size, so that the sanitizer sees a read past the end.
    std::vector<char> bytes((hex.size() - 1) / 2);
    for (size_t i = 0; i < bytes.size(); ++i) {
      bytes[i] = std::stoi(hex.substr(1 + 2 * i, 2), nullptr, 16);
    }
    try {
      lite::create_node(op::internal::require_op(name),
                        {bytes.data(), bytes.size()}, {},
                        {op::internal::DType::kFloat32});
    } catch (const op::InvalidArgument&) {
      std::cout << "refused";
    }
  }
}
