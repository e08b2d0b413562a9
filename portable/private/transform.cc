// Broadcasts the inputs of a transform. The author's loop is compiled once, for
// inputs that lie side by side. So an input that is broadcast is first spread
// over a small block of memory, which stays in the cache and is reused while it
// is still right.

#include <algorithm>
#include <cstring>
#include <vector>

#include "portable/private/broadcast_axes.h"
#include "portable/private/executor.h"
#include "portable/vectorised.h"

namespace portable::internal {
namespace {

constexpr int64_t kBlockElements = 2048;
// In a row this long, a call of the loop costs less than a copy.
constexpr int64_t kLongRow = 256;
constexpr int kFewInputs = 16;

template <int kBytes>
void repeat(char* to, const char* element, int64_t count) {
  char value[kBytes];
  std::memcpy(value, element, kBytes);
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(to + i * kBytes, value, kBytes);
  }
}

// Writes each of `rows` elements `count` times.
void repeat_each(char* to, const char* from, int64_t rows, int64_t count,
                 int bytes) {
  const auto in_rows = [&](auto size) {
    vectorised_exactly([&, to, from, rows, count] {
      for (int64_t row = 0; row < rows; ++row) {
        repeat<size>(to + row * count * size, from + row * size, count);
      }
    });
  };
  if (bytes == 4) return in_rows(Bytes<4>());
  if (bytes == 8) return in_rows(Bytes<8>());
  if (bytes == 2) return in_rows(Bytes<2>());
  if (bytes == 1) return in_rows(Bytes<1>());
  for (int64_t i = 0; i < rows * count; ++i) {
    std::memcpy(to + i * bytes, from + i / count * bytes, bytes);
  }
}

// A Broadcast is an input, as the output's positions see it.
class Broadcast {
 public:
  Broadcast(const Operand& in, const Shape& out)
      : data_(static_cast<const char*>(in.data)),
        bytes_(in.element_bytes),
        axes_(broadcast_axes(*in.shape, out)) {
    if (axes_.empty()) axes_.push_back({out.size(), 1});
  }

  // Returns the length of the shortest stretch that is contiguous, or constant.
  int64_t row() const { return axes_[0].size; }
  int bytes() const { return bytes_; }

  // A Spread is a thread's memory for this input, and says what that holds.
  struct Spread {
    char* data;
    int64_t count = 0, phase = -1;
  };

  // Returns the input's elements for `count` positions from `at`.
  const void* elements(int64_t at, int64_t count, Spread& spread) const {
    const int64_t column = at % row();
    const bool is_in_one_row = column + count <= row();
    if (is_in_one_row && axes_[0].stride) return element(at);
    // Equal phases mean equal elements. An odd one names a constant.
    const int64_t period = axes_.size() == 2 && axes_[0].stride ? row() : 0;
    const int64_t phase = is_in_one_row ? 2 * (element(at) - data_) + 1
                                        : 2 * (period ? column : at);
    if (phase != spread.phase || count > spread.count) {
      copy(spread.data, at, count);
      spread.phase = phase, spread.count = count;
    }
    return spread.data;
  }

 private:
  const char* element(int64_t at) const {
    int64_t offset = 0;
    for (const BroadcastAxis& axis : axes_) {
      offset += at % axis.size * axis.stride;
      at /= axis.size;
    }
    return data_ + offset * bytes_;
  }

  void copy(char* to, int64_t at, int64_t count) const {
    const int64_t rows_in_plane = axes_.size() > 1 ? axes_[1].size : 1;
    for (const int64_t end = at + count; at < end;) {
      const int64_t length = std::min(row() - at % row(), end - at);
      const int64_t rows =
          length < row()
              ? 1
              : std::min((end - at) / length,
                         rows_in_plane - at / length % rows_in_plane);
      const int64_t bytes = rows * length * bytes_;
      if (axes_[0].stride) {
        // The rows of a plane are equal, so each copy doubles what is there.
        std::memcpy(to, element(at), length * bytes_);
        for (int64_t done = length * bytes_; done < bytes; done *= 2) {
          std::memcpy(to + done, to, std::min(done, bytes - done));
        }
      } else {
        repeat_each(to, element(at), rows, length, bytes_);
      }
      to += bytes, at += rows * length;
    }
  }

  const char* data_;
  int bytes_;
  std::vector<BroadcastAxis> axes_;
};

struct Job {
  const Operand* in;
  int inputs;
  TransformFunction run;
  const void* body;
  std::vector<Broadcast> broadcasts = {};
};

void run_side_by_side(const void* erased, int64_t begin, int64_t end) {
  const Job& job = *static_cast<const Job*>(erased);
  const void* from[kFewInputs];
  for (int i = 0; i < job.inputs; ++i) {
    from[i] = static_cast<const char*>(job.in[i].data) +
              begin * job.in[i].element_bytes;
  }
  job.run(job.body, begin, end - begin, from);
}

void run_in_blocks(const void* erased, int64_t at, int64_t end) {
  const Job& job = *static_cast<const Job*>(erased);
  int64_t row = INT64_MAX, bytes = 0;
  for (const Broadcast& in : job.broadcasts) {
    row = std::min(row, in.row()), bytes += in.bytes();
  }
  // A block has whole rows, so that a row that is broadcast is spread only
  // once.
  const int64_t block =
      row < kLongRow ? kBlockElements / row * row : kBlockElements;
  const int64_t room = (std::min(block, end - at) + 63) / 64 * 64;
  struct alignas(64) Line {
    Line() {}  // It needs no zeros.
    char bytes[64];
  };
  std::vector<Line> memory(room * bytes / 64);
  std::vector<Broadcast::Spread> spreads;
  char* unused = memory[0].bytes;
  for (const Broadcast& in : job.broadcasts) {
    spreads.push_back({std::exchange(unused, unused + room * in.bytes())});
  }
  std::vector<const void*> from(job.inputs);
  while (at < end) {
    int64_t count = std::min(block, end - at);
    if (row >= kLongRow) count = std::min(count, row - at % row);
    for (int i = 0; i < job.inputs; ++i) {
      from[i] = job.broadcasts[i].elements(at, count, spreads[i]);
    }
    job.run(job.body, at, count, from.data());
    at += count;
  }
}

}  // namespace

void check_broadcasts(const Shape& in, const Shape& out) {
  bool fits = true;
  const Dim* wanted = out.end();
  for (const Dim* own = in.end(); own != in.begin();) {
    const int64_t size = *--own;
    const int64_t other = wanted == out.begin() ? 1 : int64_t{*--wanted};
    fits &= size == 1 || size == other;
  }
  if (fits) return;
  throw InvalidArgument(
      in.name(), " has the shape ", in, ", but ", out.name(), " has ", out, ".",
      in.size() == out.size() ? " If the op is meant to pair their elements in "
                                "order, it must call reshaped()."
                              : "");
}

std::vector<BroadcastAxis> broadcast_axes(const Shape& in, const Shape& out) {
  std::vector<BroadcastAxis> axes;
  if (in.size() == out.size()) return axes;
  int64_t stride = 1;
  for (int axis = -1; axis >= -out.rank(); --axis) {
    const int64_t own = axis < -in.rank() ? 1 : int64_t{in[axis]};
    const BroadcastAxis added = {out[axis], own == 1 ? 0 : stride};
    stride *= own;
    if (added.size == 1) continue;
    if (!axes.empty() && !axes.back().stride == !added.stride) {
      axes.back().size *= added.size;
    } else {
      axes.push_back(added);
    }
  }
  return axes;
}

void transform(Executor& executor, const Shape& out, const Operand* in,
               int inputs, TransformFunction run, const void* body) {
  for (int i = 0; i < inputs; ++i) check_broadcasts(*in[i].shape, out);
  const int64_t size = out.size();
  const bool is_side_by_side =
      inputs <= kFewInputs &&
      std::all_of(in, in + inputs, [&](const Operand& each) {
        return int64_t{each.shape->size()} == size;
      });
  Job job = {in, inputs, run, body};
  for (int i = 0; i < inputs && !is_side_by_side; ++i) {
    job.broadcasts.emplace_back(in[i], out);
  }
  parallel_for(executor, size, inputs,
               is_side_by_side ? run_side_by_side : run_in_blocks, &job);
}

}  // namespace portable::internal
