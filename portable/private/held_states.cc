#include "portable/private/held_states.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <mutex>
#include <shared_mutex>

#include "portable/private/node.h"

namespace portable::internal {
namespace {

// glibc's own lock lets a stream of readers keep a writer out for ever. Here a
// waiting writer holds the gate, through which each reader must pass.
class FairLock {
 public:
  void lock(bool is_exclusive) {
    const std::lock_guard passing(gate_);
    is_exclusive ? mutex_.lock() : mutex_.lock_shared();
  }
  void unlock(bool is_exclusive) {
    is_exclusive ? mutex_.unlock() : mutex_.unlock_shared();
  }

 private:
  std::mutex gate_;
  std::shared_mutex mutex_;
};

struct LiveState {
  LiveState(const StateType& type, std::shared_ptr<const Instance> blank)
      : type(type), blank(std::move(blank)), object(new_object()) {}

  OwnedObject new_object() const {
    return {type.declared->create(blank->attrs().data()),
            type.declared->destroy};
  }

  const StateType& type;
  const std::shared_ptr<const Instance> blank;  // It is the one for rules.
  OwnedObject object;
  FairLock lock;
};

class LiveStates {
 public:
  // It is never destroyed, as tokens may end while the process does.
  static LiveStates& all() {
    static LiveStates& states = *new LiveStates();
    return states;
  }

  Token add(std::shared_ptr<LiveState> state) {
    const std::lock_guard lock(mutex_);
    states_[++count_] = std::move(state);
    return {{mark_, count_}};
  }

  std::shared_ptr<LiveState> find(const int64_t* token, bool removes = false) {
    const std::lock_guard lock(mutex_);
    const auto found = states_.find(token[1]);
    if (token[0] != mark_ || found == states_.end()) return nullptr;
    const std::shared_ptr<LiveState> state = found->second;
    if (removes) states_.erase(found);
    return state;
  }

 private:
  // It tells these tokens from those of another process or library.
  const int64_t mark_ =
      std::chrono::system_clock::now().time_since_epoch().count() ^
      reinterpret_cast<intptr_t>(this);
  std::mutex mutex_;
  std::map<int64_t, std::shared_ptr<LiveState>> states_;
  int64_t count_ = 0;
};

}  // namespace

void release_state(const Token& token) noexcept {
  LiveStates::all().find(token.numbers, /*removes=*/true);
}

void create_state(const void*, Call& erased) {
  auto& call = static_cast<CallOfNode&>(erased);
  const StateType& type = *call.op.signature.outputs[0].state;
  const Token token =
      LiveStates::all().add(std::make_shared<LiveState>(type, call.instance));
  try {
    call.executor.give_token(0, token);
  } catch (...) {
    release_state(token);
    throw;
  }
  call.outputs.tensors[0].is_allocated = true;
}

OwnedObject object_for_rules(const StateType& type, const AttrValue* values) {
  return {type.create_without_init(values), type.declared->destroy};
}

struct HeldStates::Held {
  std::shared_ptr<LiveState> state;
  Buffer* input;
  bool is_exclusive;
  bool is_locked = false;
  OwnedObject restored = {nullptr, nullptr};
};

HeldStates::HeldStates(const Layout& layout, Buffer* inputs)
    : is_restore_(layout.op.names.purpose == Purpose::kRestore) {
  for (int i = 0; i < layout.inputs.size(); ++i) {
    const Argument& argument = layout.inputs[i].argument;
    if (!argument.is_state()) continue;
    const char* name = layout.inputs.name(i);
    const auto* token = static_cast<const int64_t*>(inputs[i].data);
    const auto state =
        inputs[i].size == 2 ? LiveStates::all().find(token) : nullptr;
    check<FailedPrecondition>(
        state != nullptr, name,
        " names no state of this library in this process. A state lasts as "
        "long as its object, and its ops must run where it was made.");
    check(&state->type == argument.state, name, " is a ",
          state->type.declared->names.op, ", which this op does not take.");
    const bool is_exclusive = argument.access == Access::kChangesState;
    for (const Held& other : held_) {
      check(other.state != state || !(other.is_exclusive || is_exclusive),
            other.input->shape.name(), " and ", name,
            " are one object, and the op changes it. Pass a copy for one.");
    }
    inputs[i].data = const_cast<void*>(state->blank->get());
    held_.push_back({state, &inputs[i], is_exclusive});
  }
}

HeldStates::~HeldStates() {
  for (Held& each : held_) {
    if (each.is_locked) each.state->lock.unlock(each.is_exclusive);
  }
}

void HeldStates::lock() {
  if (is_restore_) {
    held_[0].restored = held_[0].state->new_object();
    held_[0].input->data = held_[0].restored.get();
    return;
  }
  // All calls lock in one order, so none waits for another in a circle.
  std::sort(held_.begin(), held_.end(),
            [](const Held& a, const Held& b) { return a.state < b.state; });
  const LiveState* last = nullptr;
  for (Held& each : held_) {
    if (std::exchange(last, each.state.get()) != each.state.get()) {
      each.state->lock.lock(each.is_exclusive);
      each.is_locked = true;
    }
    each.input->data = each.state->object.get();
  }
}

void HeldStates::finish() {
  if (!is_restore_) return;
  Held& only = held_[0];
  only.state->lock.lock(/*is_exclusive=*/true);
  only.is_locked = true;
  only.state->object.swap(only.restored);
}

}  // namespace portable::internal
