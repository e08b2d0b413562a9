// What the Python runtime asks a library, whichever framework that is for. The
// arguments and the results have the format of private/serialization.h, and
// tf/runtime/_runtime/definitions.py reads them.

#include "portable/private/formulas.h"
#include "portable/private/held_states.h"
#include "portable/private/registry.h"
#include "portable/private/serialization.h"

namespace portable::internal {
namespace {

const char* state_name(const OpInfo& op, const Argument& argument) {
  if (!argument.state) return "";
  check(argument.state->declared != nullptr, op.declared_name,
        " takes a state, but the library does not declare its class. Give "
        "that a PORTABLE_STATE.");
  return argument.state->declared->names.op;
}

void write_arguments(const OpInfo& op, const List<const char*>& names,
                     const List<Argument>& arguments, Serialized& numbers) {
  numbers.push_back(names.size);
  for (int i = 0; i < names.size; ++i) {
    const Argument& each = arguments[i];
    const bool is_fixed = each.type_attr < 0;
    write_text(names[i], numbers);
    write_text(is_fixed ? name_of(each.dtype) : "", numbers);
    write_text(is_fixed ? "" : op.names.type_attrs[each.type_attr].name,
               numbers);
    write_text(
        each.is_list() ? op.signature.lengths[each.length].attribute() : "",
        numbers);
    write_text(state_name(op, each), numbers);
    for (const bool flag :
         {each.is_optional, each.is_dynamic, each.decides_shape,
          each.rows == Rows::kBatched, each.rows == Rows::kSummed,
          each.access == Access::kVariable,
          each.access == Access::kChangesState}) {
      numbers.push_back(flag);
    }
  }
}

void write_attribute_types(const OpInfo& op, Serialized& numbers) {
  const auto types = attribute_types(op);
  std::vector<AttrValue> defaults(types.size());
  op.defaults(defaults.data());
  numbers.push_back(types.size());
  for (int i = 0; i < int(types.size()); ++i) {
    const auto& [name, type] = types[i];
    write_text(name, numbers);
    numbers.push_back(int(type.kind));
    numbers.push_back(int(type.meaning));
    numbers.push_back(type.is_list);
    numbers.push_back(i >= op.names.attrs.size ||
                      op.names.attrs[i].is_required);
    write_attribute(defaults[i], numbers);
  }
}

void write_type_attributes(const OpInfo& op, Serialized& numbers) {
  numbers.push_back(op.names.type_attrs.size);
  for (int i = 0; i < op.names.type_attrs.size; ++i) {
    const auto [name, fallback] = op.names.type_attrs[i];
    write_text(name, numbers);
    write_text(fallback == DType::kNone ? "" : name_of(fallback), numbers);
    numbers.push_back(op.signature.allowed_types[i].size);
    for (const DType dtype : op.signature.allowed_types[i]) {
      write_text(name_of(dtype), numbers);
      numbers.push_back(int(dtype));
    }
  }
}

void write_definition(const OpInfo& op, Serialized& numbers) {
  const Names& names = op.names;
  for (const char* text :
       {names.op, op.declared_name, names.doc, names.gradient})
    write_text(text, numbers);
  for (const bool flag :
       {names.is_stateful && !names.only_reads, names.is_elementwise,
        is_capturable(op), has_gpu_kernel_for_all(op),
        op.signature.shape_needs_attrs || op.signature.lengths.size > 1,
        op.partial_shape != nullptr}) {
    numbers.push_back(flag);
  }
  write_arguments(op, names.inputs, op.signature.inputs, numbers);
  write_arguments(op, names.outputs, op.signature.outputs, numbers);
  write_attribute_types(op, numbers);
  write_type_attributes(op, numbers);
}

}  // namespace

PORTABLE_EXPORT void portable_definitions(Reply reply) noexcept {
  reply_with(reply, [](Serialized& numbers) {
    numbers.push_back(0);
    for (; const OpInfo* op = op_in_slot(numbers[0]); ++numbers[0]) {
      write_definition(*op, numbers);
    }
  });
}

// `cursor` has the attributes, and then the inputs. The reply has the outputs'
// shapes, and then the steps of their formulas.
PORTABLE_EXPORT void portable_infer_shapes(const char* name,
                                           const int64_t* cursor,
                                           Reply reply) noexcept {
  reply_with(reply, [&](Serialized& numbers) {
    const OpInfo& op = require_op(name);
    const Attributes attributes = read_attributes(op, cursor);
    const Layout layout(op, attributes.lengths(op));
    std::vector<KnownInput> inputs(layout.inputs.size());
    for (int i = 0; i < layout.inputs.size(); ++i) {
      inputs[i].shape = read_shape(cursor);
      const Argument& argument = layout.inputs[i].argument;
      if (argument.is_state() && *cursor++) {
        const auto own = read_attributes(*argument.state->declared, cursor);
        inputs[i].state = object_for_rules(*argument.state, own.values.data());
      }
      if (!argument.decides_shape) continue;
      for (int64_t left = *cursor++; left > 0; --left) {
        inputs[i].values.push_back(*cursor++);
      }
    }
    const Instance instance(op, attributes.values);
    Formulas formulas;
    for (const Shape& shape : infer_shapes(layout, &instance, inputs)) {
      write_shape(shape, numbers);
    }
    numbers.push_back(formulas.steps.size());
    for (const auto& [a, operation, b] : formulas.steps) {
      numbers.insert(numbers.end(), {raw(a), operation, raw(b)});
    }
  });
}

}  // namespace portable::internal
