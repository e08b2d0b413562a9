#include "examples/embedding_table/cc/table.h"

#include <algorithm>
#include <cmath>

namespace embedding_table {
namespace {

constexpr int64_t kMostDim = 1 << 20;
// Memory is asked for this many keys before it is read. It is a power of two.
constexpr int64_t kAhead = 32;
// A thread picks this many keys of its share at a time.
constexpr int64_t kGroup = 1024;
// This is what finding a key and fetching its row costs, in simple operations.
constexpr int64_t kCostOfKey = 100;

constexpr uint64_t kGolden = 0x9E3779B97F4A7C15;

// This is the finaliser of SplitMix64.
uint64_t mixed(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

// Further on, the processor sees by itself that a row is being read.
PORTABLE_INLINE void prefetch(const float* row, int64_t dim) {
  const int64_t ahead = std::min<int64_t>(dim, 64);
  for (int64_t i = 0; i < ahead; i += 16) __builtin_prefetch(row + i);
  __builtin_prefetch(row + ahead - 1);
}

// Sets to[i] = change(to[i], from[i]). A fixed count becomes whole vectors.
template <typename Change>
PORTABLE_INLINE void change_row(const float* __restrict from, int64_t dim,
                                float* __restrict to, Change change) {
  int64_t at = 0;
  for (; at + 16 <= dim; at += 16) {
#pragma omp simd
    for (int i = 0; i < 16; ++i) to[at + i] = change(to[at + i], from[at + i]);
  }
  for (; at < dim; ++at) to[at] = change(to[at], from[at]);
}

constexpr auto kReplace = [](float, float given) { return given; };

}  // namespace

void Table::init() {
  op::check(1 <= dim && dim <= kMostDim, "dim is ", dim, ", but must be 1 to ",
            kMostDim, ".");
  op::check(initial_range >= 0 && std::isfinite(initial_range),
            "initial_range is ", initial_range, ", but must be 0 or more.");
  while ((dim * sizeof(float) << block_bits_) < 8 * kLargePage) ++block_bits_;
}

void Table::check_rows(const op::Shape& keys, const op::Shape& rows) const {
  op::check(rows == shape_of_rows(keys), rows.name(), " has the shape ", rows,
            ", but must have ", shape_of_rows(keys), ": a row for each key.");
}

// The row depends only on the seed and the key, so a lookup need not store it.
void Table::write_initial_row(int64_t key, float* to) const {
  if (initial_range == 0) return void(std::fill_n(to, dim, 0.f));
  const uint64_t start = mixed(mixed(seed) + key);
  for (int64_t i = 0; i < dim; ++i) {
    const int32_t number = mixed(start + i * kGolden) >> 32;
    to[i] = number * 0x1p-31f * initial_range;
  }
}

Table::Slot Table::insert(int64_t key) {
  if (free_slots_.empty()) {
    op::check<op::ResourceExhausted>(slots_used_ < kNoSlot,
                                     "The table is full.");
    if (slots_used_ >> block_bits_ == blocks_.size())
      blocks_.push_back(make_large_array<float>(dim << block_bits_));
    free_slots_.push_back(slots_used_++);
  }
  const auto [entry, is_new] = index_.insert({key, free_slots_.back()});
  if (is_new) {
    free_slots_.pop_back();
    write_initial_row(key, row(entry->slot));
  }
  return entry->slot;
}

// Returns the key's hash. GCC takes a function that only prefetches for
// one that does nothing, so this inlines those and claims an effect.
[[gnu::flatten]] inline size_t Table::prefetch_entry(int64_t key) const {
  const size_t hash = index_.hash(key);
  index_.prefetch_hash(hash);
  // The entry often lies in the next cache line. The bits of a hash from the
  // eighth on give its place, so this asks for the place five further on.
  index_.prefetch_hash(hash + (5 << 7));
  asm volatile("");
  return hash;
}

// Calls use(i, row) for each key in order, with a null row for one that is not
// stored. Meanwhile the rows and the entries of later keys are on their way.
template <typename Use>
void Table::for_each_row(const int64_t* keys, int64_t count, Use use) const {
  op::vectorised([&] {
    size_t hashes[kAhead];
    float* rows[kAhead];
    for (int64_t i = -2 * kAhead; i < count; ++i) {
      const int64_t at = i & (kAhead - 1), next = i + kAhead;
      if (i >= 0) use(i, rows[at]);
      if (0 <= next && next < count) {
        const auto entry = index_.find(keys[next], hashes[at]);
        rows[at] = entry == index_.end() ? nullptr : row(entry->slot);
        if (rows[at]) prefetch(rows[at], dim);
      }
      if (next + kAhead < count)
        hashes[at] = prefetch_entry(keys[next + kAhead]);
    }
  });
}

void Table::lookup(op::Context& context, const int64_t* keys, int64_t size,
                   float* rows) const {
  context.parallel_for(size, kCostOfKey + dim, [&](int64_t begin, int64_t end) {
    for_each_row(keys + begin, end - begin, [&](int64_t i, const float* found) {
      float* to = rows + (begin + i) * dim;
      found ? change_row(found, dim, to, kReplace)
            : write_initial_row(keys[begin + i], to);
    });
  });
}

// Each thread has its own share of the keys' values, so a key that is repeated
// gets its rows in order. New keys come last, on one thread.
template <typename Change>
void Table::update(op::Context& context, op::Input<int64_t> keys,
                   const float* rows, Change change) {
  const int64_t cost = keys.size() * (kCostOfKey + dim);
  const uint64_t shares = std::clamp<int64_t>(cost >> 18, 1, context.threads());
  std::vector<std::vector<int64_t>> new_positions(shares);
  const auto apply = [&](uint64_t share, int64_t position, float* found) {
    found ? change_row(rows + position * dim, dim, found, change)
          : new_positions[share].push_back(position);
  };
  const auto run_shares = [&](uint64_t begin, uint64_t end) {
    if (end - begin == shares) {
      return for_each_row(keys.data(), keys.size(),
                          [&](int64_t i, float* found) { apply(0, i, found); });
    }
    for (int64_t at = 0; at < keys.size();) {
      int64_t group[kGroup], positions[kGroup], count = 0;
      for (; at < keys.size() && count < kGroup; ++at) {
        const uint64_t share = (keys[at] * kGolden >> 32) * shares >> 32;
        group[count] = keys[at], positions[count] = at;
        count += share - begin < end - begin;
      }
      for_each_row(group, count, [&](int64_t i, float* found) {
        // The processor cannot foresee which given rows are this share's.
        if (i + kAhead < count)
          prefetch(rows + positions[i + kAhead] * dim, dim);
        apply(begin, positions[i], found);
      });
    }
  };
  context.parallel_for(shares, cost / shares, run_shares);

  for (const std::vector<int64_t>& positions : new_positions) {
    for (size_t done = 0; done < positions.size(); ++done) {
      if (done + kAhead < positions.size())
        prefetch_entry(keys[positions[done + kAhead]]);
      const int64_t at = positions[done];
      float* stored = row(insert(keys[at]));
      op::vectorised([&] { change_row(rows + at * dim, dim, stored, change); });
    }
  }
}

void Table::assign(op::Context& context, op::Input<int64_t> keys,
                   const float* rows) {
  update(context, keys, rows, kReplace);
}

void Table::add(op::Context& context, op::Input<int64_t> keys,
                const float* rows, float factor) {
  update(context, keys, rows, [factor](float stored, float given) {
    return stored + factor * given;
  });
}

void Table::remove(op::Input<int64_t> keys) {
  for (const int64_t key : keys) {
    const auto entry = index_.find(key);
    if (entry == index_.end()) continue;
    free_slots_.push_back(Slot{entry->slot});
    index_._erase(entry);
  }
}

// The keys are sorted, so that equal tables give equal files.
void Table::save(op::Context& context, op::DynamicOutput<int64_t> keys,
                 op::DynamicOutput<float> rows) const {
  const op::Output<int64_t> all = keys.allocate({size()});
  std::transform(index_.begin(), index_.end(), all.begin(),
                 [](const Entry& entry) { return entry.key; });
  std::sort(all.begin(), all.end());
  lookup(context, all.data(), size(), rows.allocate({size(), dim}).data());
}

void Table::restore(op::Context& context, op::Input<int64_t> keys,
                    op::Input<float> rows) {
  check_rows(keys.shape().with_rank(1), rows.shape());
  index_.reserve(keys.size());
  assign(context, keys, rows.data());
}

}  // namespace embedding_table
