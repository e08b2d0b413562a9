// A table from int64 keys to rows of floats. It is the state of the ops.

#pragma once

#include <parallel_hashmap/phmap.h>

#include <cstdint>
#include <vector>

#include "examples/embedding_table/cc/large_pages.h"
#include "portable/op.h"

namespace embedding_table {

namespace op = portable;

class Table {
 public:
  int64_t dim = 0;
  float initial_range = 0;
  int64_t seed = 0;

  void init();
  void save(op::Context& context, op::DynamicOutput<int64_t> keys,
            op::DynamicOutput<float> rows) const;
  void restore(op::Context& context, op::Input<int64_t> keys,
               op::Input<float> rows);

  // Gives the shape of the rows of these keys.
  op::Shape shape_of_rows(op::Shape keys) const { return keys.append(dim); }
  void check_rows(const op::Shape& keys, const op::Shape& rows) const;

  int64_t size() const { return index_.size(); }
  void lookup(op::Context& context, const int64_t* keys, int64_t size,
              float* rows) const;
  void assign(op::Context& context, op::Input<int64_t> keys, const float* rows);
  void add(op::Context& context, op::Input<int64_t> keys, const float* rows,
           float factor);
  void remove(op::Input<int64_t> keys);

 private:
  // The rows lie apart from the index, so that an empty place in it costs 13
  // bytes, and growing it moves no row. A slot is the number of a row.
  using Slot = uint32_t;
  static constexpr Slot kNoSlot = UINT32_MAX;

#pragma pack(push, 4)
  struct Entry {
    int64_t key;
    Slot slot;
  };
#pragma pack(pop)

  // It is both the hash and the comparison.
  struct ByKey {
    using is_transparent = void;
    static int64_t key(int64_t key) { return key; }
    static int64_t key(const Entry& entry) { return entry.key; }
    template <typename A>
    size_t operator()(const A& a) const {
      return key(a);
    }
    template <typename A, typename B>
    bool operator()(const A& a, const B& b) const {
      return key(a) == key(b);
    }
  };

  float* row(Slot slot) const {
    const int64_t in_block = slot & ((Slot{1} << block_bits_) - 1);
    return blocks_[slot >> block_bits_].get() + in_block * dim;
  }
  void write_initial_row(int64_t key, float* to) const;
  Slot insert(int64_t key);
  size_t prefetch_entry(int64_t key) const;
  template <typename Use>
  void for_each_row(const int64_t* keys, int64_t count, Use use) const;
  template <typename Change>
  void update(op::Context& context, op::Input<int64_t> keys, const float* rows,
              Change change);

  phmap::flat_hash_set<Entry, ByKey, ByKey, LargePages<Entry>> index_;
  std::vector<LargeArray<float>> blocks_;
  int block_bits_ = 0;
  Slot slots_used_ = 0;
  std::vector<Slot> free_slots_;
};

}  // namespace embedding_table
