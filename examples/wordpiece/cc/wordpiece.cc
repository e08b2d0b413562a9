// The op: it shares the texts among threads, and joins their ids into the
// values and the row splits of a ragged tensor.

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "examples/wordpiece/cc/encoder.h"
#include "examples/wordpiece/cc/vocabulary.h"
#include "portable/op.h"

namespace wordpiece {
namespace {

namespace op = portable;

constexpr int64_t kBytesPerBatch = 4096, kCostPerByte = 16;

// The texts from `begin` to `end`, which one thread encodes.
struct Batch {
  int64_t begin, end, bytes;
  std::vector<int32_t> ids;
};

// Texts differ much in length, so this goes by bytes and not by count.
std::vector<Batch> MakeBatches(op::Input<std::string> texts) {
  std::vector<Batch> batches;
  for (int64_t row = 0; row < texts.size(); ++row) {
    if (batches.empty() || batches.back().bytes >= kBytesPerBatch) {
      batches.push_back({row, row, 0, {}});
    }
    batches.back().end = row + 1;
    batches.back().bytes += texts[row].size() + 1;
  }
  return batches;
}

struct Tokenize {
  bool lowercase = true;
  std::string unknown_token = "[UNK]";
  std::vector<std::string> special_tokens;

  static op::Shapes<2> shape(const op::Shape& path, const op::Shape& texts) {
    path.with_rank(0);
    return {op::Shape{op::unknown}, op::Shape{texts.size() + 1}};
  }

  Encoder MakeEncoder(op::Context& context, std::string_view path) const {
    try {
      // Only the first call reads the file. The others share its Vocabulary.
      return Encoder(context.from_file<Vocabulary>(path), lowercase,
                     unknown_token, special_tokens);
    } catch (const op::InvalidArgument& error) {
      throw op::InvalidArgument("The vocabulary '", path, "' cannot be used. ",
                                error.what());
    }
  }

  void compute(op::Context& context, op::Input<std::string> path,
               op::Input<std::string> texts, op::DynamicOutput<int32_t> ids,
               op::Output<int64_t> row_splits) const {
    const Encoder encoder = MakeEncoder(context, path.scalar());
    std::vector<Batch> batches = MakeBatches(texts);
    const auto encode = [&](Batch& batch) {
      // This is a local, as the batch shares a cache line with other threads'.
      std::vector<int32_t> found;
      found.reserve(batch.bytes / 2);
      for (int64_t row = batch.begin; row < batch.end; ++row) {
        encoder.Encode(texts[row], found);
        row_splits[row + 1] = found.size();
      }
      batch.ids = std::move(found);
    };
    int64_t bytes = 0;
    for (const Batch& batch : batches) bytes += batch.bytes;
    const int64_t count = batches.size();
    context.parallel_for(count,
                         kCostPerByte * bytes / std::max<int64_t>(count, 1),
                         [&](int64_t begin, int64_t end) {
                           for (int64_t i = begin; i < end; ++i)
                             encode(batches[i]);
                         });

    // So far, each batch's splits count from its own start.
    row_splits[0] = 0;
    for (const Batch& batch : batches) {
      for (int64_t row = batch.begin; row < batch.end; ++row) {
        row_splits[row + 1] += row_splits[batch.begin];
      }
    }
    int32_t* next = ids.allocate({row_splits[texts.size()]}).data();
    for (const Batch& batch : batches) {
      next = std::copy(batch.ids.begin(), batch.ids.end(), next);
    }
  }
};

}  // namespace
}  // namespace wordpiece

PORTABLE_OP(portable::Op<wordpiece::Tokenize>("WordPieceIds")
                .inputs("vocabulary_path", "texts")
                .outputs("ids", "row_splits")
                .attr("lowercase", &wordpiece::Tokenize::lowercase)
                .attr("unknown_token", &wordpiece::Tokenize::unknown_token)
                .attr("special_tokens", &wordpiece::Tokenize::special_tokens));
