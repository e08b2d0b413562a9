// The states of this process, and their locks. A call finds one by its token,
// so a token that is stale or comes from elsewhere gives an error.

#ifndef PORTABLE_PRIVATE_HELD_STATES_H_
#define PORTABLE_PRIVATE_HELD_STATES_H_

#include <memory>
#include <vector>

#include "portable/private/layout.h"

namespace portable::internal {

using OwnedObject = std::unique_ptr<void, void (*)(void*)>;

// This is `compute` of the op that makes a state.
void create_state(const void* kernel, Call& call);

// A shape rule sees an object that has only its attributes. So it gives the
// same in a graph as in a call, whatever the state holds by then.
OwnedObject object_for_rules(const StateType& type, const AttrValue* values);

// Holds the states of one call, and points its inputs to their objects.
class HeldStates {
 public:
  // At first the objects are those for the shape rule.
  HeldStates(const Layout& layout, Buffer* inputs);
  HeldStates(const HeldStates&) = delete;
  ~HeldStates();

  // Gives the inputs the objects for `compute`. For a restore, that is a new
  // one, which takes the place of the old one only in `finish`.
  void lock();
  void finish();

 private:
  struct Held;

  const bool is_restore_;
  std::vector<Held> held_;
};

}  // namespace portable::internal

#endif  // PORTABLE_PRIVATE_HELD_STATES_H_
