// An op's declaration: the names that its struct cannot give. It is a constant,
// so the compiler checks it against the struct.

#ifndef PORTABLE_DECLARATION_H_
#define PORTABLE_DECLARATION_H_

#include <initializer_list>
#include <type_traits>

#include "portable/dtypes.h"
#include "portable/private/op_info.h"

namespace portable {
namespace internal {

// Appends types to a TypeList. A TypeList among them adds its own.
template <typename List, typename... More>
struct Flatten {
  using type = List;
};
template <typename... Done, typename Next, typename... More>
struct Flatten<TypeList<Done...>, Next, More...>
    : Flatten<TypeList<Done..., Next>, More...> {};
template <typename... Done, typename... Next, typename... More>
struct Flatten<TypeList<Done...>, TypeList<Next...>, More...>
    : Flatten<TypeList<Done...>, Next..., More...> {};

// These types list the members that hold attributes, last first.
struct NoMembers {
  static constexpr int kCount = 0;
};
template <typename Earlier, typename Pointer>
struct Members {
  static constexpr int kCount = Earlier::kCount + 1;
  Earlier earlier;
  Pointer pointer;
};

}  // namespace internal

// `Kernel` is the struct with `shape` and `compute`.
template <typename Kernel, typename Members = internal::NoMembers,
          typename Gradient = void, typename... TypeLists>
class Op {
 public:
  explicit constexpr Op(const char* name) { names.op = name; }

  // Gives the op's Python function its docstring.
  constexpr Op doc(const char* text) const {
    Op result = *this;
    result.names.doc = text;
    return result;
  }

  // Names compute's inputs, and its outputs, in order.
  template <typename... Name>
  constexpr Op inputs(Name... added) const {
    Op result = *this;
    (result.names.inputs.add(added), ...);
    return result;
  }
  template <typename... Name>
  constexpr Op outputs(Name... added) const {
    Op result = *this;
    (result.names.outputs.add(added), ...);
    return result;
  }

  // Lists the types that compute's next template parameter may be.
  template <typename... T>
  constexpr auto types(const char* name = "T") const {
    using Allowed = typename internal::Flatten<TypeList<>, T...>::type;
    Op<Kernel, Members, Gradient, TypeLists..., Allowed> result(names, members,
                                                                gradient_op);
    result.names.type_attrs.add({name, internal::DType::kNone});
    return result;
  }

  // Gives the latest `types` a default, as it needs if older graphs lack it.
  template <typename T>
  constexpr Op default_type() const {
    static_assert(sizeof...(TypeLists) > 0, "default_type must follow types.");
    Op result = *this;
    result.names.type_attrs.last().fallback = internal::dtype_of<T>();
    return result;
  }

  // Binds an attribute to a member, whose initial value is its default. A
  // string may have choices. An enum must, and its values 0, 1... stand for
  // them.
  template <typename Pointer>
  constexpr auto attr(const char* name, Pointer member,
                      std::initializer_list<const char*> choices = {}) const {
    Op<Kernel, internal::Members<Members, Pointer>, Gradient, TypeLists...>
        result(names, {members, member}, gradient_op);
    result.names.attrs.add({name, false, {}});
    for (const char* choice : choices) {
      result.names.attrs.last().choices.add(choice);
    }
    return result;
  }

  template <typename Pointer, typename Number,
            typename = std::enable_if_t<std::is_arithmetic_v<Number>>>
  constexpr auto attr(const char* name, Pointer member,
                      std::initializer_list<Number>) const {
    static_assert(sizeof(Number) == 0,
                  "Choices are strings. Check a number in `init`.");
    return attr(name, member);
  }

  // Does as `attr` does, but gives the attribute no default.
  template <typename Pointer>
  constexpr auto required_attr(
      const char* name, Pointer member,
      std::initializer_list<const char*> choices = {}) const {
    auto result = attr(name, member, choices);
    result.names.attrs.last().is_required = true;
    return result;
  }

  // Names the attribute that holds a list's length, which is N by default.
  // Lists that share one are equally long. It may be one of the struct's own.
  constexpr Op length(const char* list, const char* attr) const {
    Op result = *this;
    result.names.lengths.add({list, attr});
    return result;
  }

  // Lets an output take over an input's memory, when nothing else needs it.
  constexpr Op reuse(const char* input, const char* output) const {
    Op result = *this;
    result.names.reuses.add({input, output});
    return result;
  }

  // Keeps these inputs in the CPU's memory when the op runs on a GPU, so that
  // compute_gpu can read them. Strings and a shape rule's Sizes always lie
  // there.
  template <typename... Name>
  constexpr Op host_memory(Name... inputs) const {
    Op result = *this;
    (result.names.host_inputs.add(inputs), ...);
    return result;
  }

  // Says that compute_gpu only launches kernels and fills memory, so that XLA
  // may record a call once in a CUDA graph, and replay that.
  constexpr Op capturable() const {
    Op result = *this;
    result.names.is_capturable = true;
    return result;
  }

  // Marks an op whose results vary, so that no graph folds or merges its calls.
  constexpr Op stateful() const {
    Op result = *this;
    result.names.is_stateful = true;
    return result;
  }

  // Names the op that computes the gradient. It is a constant, which has a
  // PORTABLE_OP of its own. Its tensors and attributes have the names of this
  // op's, with d_ before the name of a tensor for that tensor's gradient.
  template <typename Other>
  constexpr auto gradient(const Other& other) const {
    Op<Kernel, Members, Other, TypeLists...> result(names, members, &other);
    result.names.gradient = other.names.op;
    return result;
  }

  // Names the tensors of floats that the gradient treats as constants.
  template <typename... Name>
  constexpr Op no_gradient(Name... tensors) const {
    Op result = *this;
    (result.names.without_gradient.add(tensors), ...);
    return result;
  }

  // Says that the first axis of these tensors is a batch of independent rows,
  // which share the other inputs.
  template <typename... Name>
  constexpr Op batched(Name... tensors) const {
    Op result = *this;
    (result.names.batched.add(tensors), ...);
    return result;
  }

  // Says that these outputs are sums over the rows.
  template <typename... Name>
  constexpr Op summed(Name... outputs) const {
    Op result = *this;
    (result.names.summed.add(outputs), ...);
    return result;
  }

  // Says that every axis is a batch, once the inputs are broadcast.
  constexpr Op elementwise() const {
    Op result = *this;
    result.names.is_elementwise = true;
    return result;
  }

  // Names the tensors that a state's `save` gives and its `restore` takes.
  template <typename... Name>
  constexpr Op saved(Name... tensors) const {
    Op result = *this;
    (result.names.saved.add(tensors), ...);
    return result;
  }

  // The rest is for PORTABLE_OP.
  constexpr Op(const internal::Names& names, Members members,
               const Gradient* gradient_op)
      : names(names), members(members), gradient_op(gradient_op) {}

  internal::Names names = {};
  Members members = {};
  const Gradient* gradient_op = nullptr;
};

// A class with `save` and `restore` is declared with a name, attributes, `doc`
// and `saved`, for PORTABLE_STATE.
template <typename Class>
using State = Op<Class>;

}  // namespace portable

#endif  // PORTABLE_DECLARATION_H_
