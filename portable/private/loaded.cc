#include "portable/private/loaded.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <mutex>

#include "portable/private/system.h"

namespace portable::internal {
namespace {

// In eager mode, one node serves every call with the same attributes.
constexpr size_t kStatesPerNode = 16;

using FileStamp = decltype(FileState::stamp);

struct Source {
  const LoadedType* type;
  bool is_file;
  std::string_view text;  // The path, or the bytes.
  FileStamp stamp;
};

[[noreturn]] void fail_to_read(const std::string& path, int number) {
  const Code code = number == ENOENT   ? Code::kNotFound
                    : number == EACCES ? Code::kPermissionDenied
                                       : Code::kFailedPrecondition;
  const bool is_remote = path.find("://") != path.npos;
  throw Error(code, "The op cannot read the file '", path,
              "': ", std::strerror(number), ". ",
              is_remote ? "It reads only local files, so copy this one first."
                        : "Check the path.");
}

std::string read_file(const std::string& path) {
  const FileState state = state_of_file(path);
  if (state.stamp == FileStamp()) fail_to_read(path, errno);
  // A device or a pipe may never end.
  check<FailedPrecondition>(state.is_regular, "The op needs a file, but '",
                            path, "' is a folder or a device.");
  const std::unique_ptr<FILE, int (*)(FILE*)> file(open_to_read(path),
                                                   std::fclose);
  if (!file) fail_to_read(path, errno);
  std::string bytes(state.bytes, '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  if (std::ferror(file.get())) fail_to_read(path, errno);
  return bytes;
}

}  // namespace

class Loaded {
 public:
  explicit Loaded(const Source& source) : text_(source.text), source_(source) {
    source_.text = text_;
  }
  ~Loaded() {
    if (value_) source_.type->destroy(value_);
  }

  // A file may be removed once it is read, as with a model's unpacked copy.
  bool is_from(const Source& other) const {
    return source_.type == other.type && source_.is_file == other.is_file &&
           (source_.stamp == other.stamp ||
            (other.stamp == FileStamp() && value_)) &&
           source_.text == other.text;
  }

  // After a failure, the next call tries again.
  const void* value() {
    if (value_) return value_;
    const std::lock_guard lock(building_);
    if (value_) return value_;
    if (source_.is_file) file_ = read_file(text_);
    return value_ = source_.type->create(source_.is_file ? file_ : text_);
  }

 private:
  const std::string text_;
  Source source_;
  std::string file_;
  std::mutex building_;
  std::atomic<void*> value_ = nullptr;
};

namespace {

std::mutex states_mutex;

// Newest first. It is never destroyed, as calls may run while the process ends.
std::vector<std::weak_ptr<Loaded>>& all_states() {
  static auto* states = new std::vector<std::weak_ptr<Loaded>>();
  return *states;
}

std::shared_ptr<Loaded> find_or_add_state(const Source& source) {
  auto& all = all_states();
  const auto has_ended = [](const auto& state) { return state.expired(); };
  all.erase(std::remove_if(all.begin(), all.end(), has_ended), all.end());
  for (const std::weak_ptr<Loaded>& each : all) {
    const std::shared_ptr<Loaded> state = each.lock();
    if (state && state->is_from(source)) return state;
  }
  const auto added = std::make_shared<Loaded>(source);
  all.insert(all.begin(), added);
  return added;
}

void put_first(KeptStates& states, const std::shared_ptr<Loaded>& state) {
  states.erase(std::remove(states.begin(), states.end(), state), states.end());
  states.insert(states.begin(), state);
}

const void* load_state(CallWithState& call, const Source& source) {
  std::unique_lock lock(states_mutex);
  const KeptStates recent = call.of_node;
  // Comparing bytes takes long, and other threads need not wait for that.
  lock.unlock();
  const auto found =
      std::find_if(recent.begin(), recent.end(),
                   [&](const auto& each) { return each->is_from(source); });
  lock.lock();
  const auto state = found != recent.end() ? *found : find_or_add_state(source);
  put_first(call.of_call, state);
  lock.unlock();
  const void* value = state->value();
  lock.lock();
  put_first(call.of_node, state);
  if (call.of_node.size() > kStatesPerNode) call.of_node.pop_back();
  return value;
}

}  // namespace

const void* load_file(Call& call, const LoadedType& type,
                      std::string_view path) {
  check(path.find('\0') == path.npos, "A path cannot hold a zero byte.");
  return load_state(
      static_cast<CallWithState&>(call),
      {&type, true, path, state_of_file(std::string(path)).stamp});
}

const void* load_bytes(Call& call, const LoadedType& type,
                       std::string_view bytes) {
  return load_state(static_cast<CallWithState&>(call),
                    {&type, false, bytes, {}});
}

}  // namespace portable::internal
