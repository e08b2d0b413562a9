// The table's declaration, and its ops. Each op whose first input is the table
// becomes a method of its Python class.

#include "examples/embedding_table/cc/table.h"

namespace embedding_table {
namespace {

PORTABLE_STATE(
    op::State<Table>("EmbeddingTable")
        .doc(
            R"(Maps int64 keys to rows of `dim` floats, with no fixed vocabulary.

                A key that is not stored has its initial row. That is drawn
                from -initial_range to initial_range, by the seed and the key.)")
        .saved("keys", "rows")
        .required_attr("dim", &Table::dim)
        .attr("initial_range", &Table::initial_range)
        .attr("seed", &Table::seed));

struct Lookup {
  static op::Shape shape(const Table& table, const op::Shape& keys) {
    return table.shape_of_rows(keys);
  }
  static void compute(op::Context& context, const Table& table,
                      op::Input<int64_t> keys, op::Output<float> rows) {
    table.lookup(context, keys.data(), keys.size(), rows.data());
  }
};
PORTABLE_OP(op::Op<Lookup>("EmbeddingTableLookup")
                .doc("Returns the row of each key. It stores no key.")
                .inputs("table", "keys")
                .outputs("rows"));

struct Assign {
  static void shape(const Table& table, const op::Shape& keys,
                    const op::Shape& rows) {
    table.check_rows(keys, rows);
  }
  static void compute(op::Context& context, Table& table,
                      op::Input<int64_t> keys, op::Input<float> rows) {
    table.assign(context, keys, rows.data());
  }
};
PORTABLE_OP(op::Op<Assign>("EmbeddingTableAssign")
                .doc("Stores a row for each key. A repeated key gets its last.")
                .inputs("table", "keys", "rows"));

struct ApplyGradient {
  static void shape(const Table& table, const op::Shape& keys,
                    const op::Shape& gradient, const op::Shape& learning_rate) {
    table.check_rows(keys, gradient);
    learning_rate.with_rank(0);
  }
  static void compute(op::Context& context, Table& table,
                      op::Input<int64_t> keys, op::Input<float> gradient,
                      op::Input<float> learning_rate) {
    table.add(context, keys, gradient.data(), -learning_rate.scalar());
  }
};
PORTABLE_OP(op::Op<ApplyGradient>("EmbeddingTableApplyGradient")
                .doc("Makes a step of gradient descent on the rows of these "
                     "keys. A repeated key gets each of its gradients.")
                .inputs("table", "keys", "gradient", "learning_rate"));

struct Remove {
  static void compute(Table& table, op::Input<int64_t> keys) {
    table.remove(keys);
  }
};
PORTABLE_OP(op::Op<Remove>("EmbeddingTableRemove")
                .doc("Forgets these keys. Later keys reuse their memory.")
                .inputs("table", "keys"));

struct Size {
  static op::Shape shape(const Table&) { return {}; }
  static void compute(const Table& table, op::Output<int64_t> size) {
    size.scalar() = table.size();
  }
};
PORTABLE_OP(op::Op<Size>("EmbeddingTableSize")
                .doc("Returns the number of stored keys.")
                .inputs("table")
                .outputs("size"));

}  // namespace
}  // namespace embedding_table
