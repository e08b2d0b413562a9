#include "examples/embedding_table/cc/table.h"

#include <algorithm>
#include <cmath>

namespace embedding_table {
namespace {

constexpr int64_t kMostDim = 1 << 20;
// Each step asks for the memory of this many keys before it reads any.
constexpr int64_t kGroup = 128;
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

// It takes at most kGroup keys.
void Table::find(const int64_t* keys, int64_t count, Slot* slots) const {
  size_t hashes[kGroup];
  for (int64_t i = 0; i < count; ++i) hashes[i] = prefetch_entry(keys[i]);
  for (int64_t i = 0; i < count; ++i) {
    const auto entry = index_.find(keys[i], hashes[i]);
    slots[i] = entry == index_.end() ? kNoSlot : entry->slot;
    if (slots[i] != kNoSlot) prefetch(row(slots[i]), dim);
  }
}

void Table::lookup(op::Context& context, const int64_t* keys, int64_t size,
                   float* rows) const {
  context.parallel_for(size, kCostOfKey + dim, [&](int64_t begin, int64_t end) {
    for (int64_t at = begin; at < end; at += kGroup) {
      Slot slots[kGroup];
      const int64_t count = std::min(kGroup, end - at);
      find(&keys[at], count, slots);
      op::vectorised([&] {
        for (int64_t i = 0; i < count; ++i) {
          float* to = rows + (at + i) * dim;
          slots[i] == kNoSlot ? write_initial_row(keys[at + i], to)
                              : change_row(row(slots[i]), dim, to, kReplace);
        }
      });
    }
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
  context.parallel_for(
      shares, cost / shares, [&](uint64_t begin, uint64_t end) {
        for (int64_t at = 0; at < keys.size();) {
          int64_t group[kGroup], positions[kGroup], count = 0;
          for (; at < keys.size() && count < kGroup; ++at) {
            const uint64_t share = (keys[at] * kGolden >> 32) * shares >> 32;
            group[count] = keys[at], positions[count] = at;
            count += share - begin < end - begin;
          }
          // The processor cannot foresee which of the given rows are this
          // share's.
          for (int64_t i = 0; i < count && shares > 1; ++i)
            prefetch(rows + positions[i] * dim, dim);
          Slot slots[kGroup];
          find(group, count, slots);
          op::vectorised([&] {
            for (int64_t i = 0; i < count; ++i) {
              if (slots[i] == kNoSlot) continue;
              change_row(rows + positions[i] * dim, dim, row(slots[i]), change);
            }
          });
          for (int64_t i = 0; i < count; ++i) {
            if (slots[i] == kNoSlot)
              new_positions[begin].push_back(positions[i]);
          }
        }
      });

  for (const std::vector<int64_t>& positions : new_positions) {
    for (size_t done = 0; done < positions.size(); ++done) {
      if (done + 16 < positions.size())
        prefetch_entry(keys[positions[done + 16]]);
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
