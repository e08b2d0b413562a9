#include "portable/private/object_cache.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <mutex>

#include "portable/private/node.h"
#include "portable/private/system.h"

namespace portable::internal {
namespace {

// In eager mode, one node serves every call with the same attributes.
constexpr size_t kObjectsPerNode = 16;

// Two writes within one tick of a file system's clock leave the same stamp. The
// longest tick is FAT's, of two seconds.
constexpr std::chrono::milliseconds kLongestTick{2100};

bool library_uses_files = false;

using Clock = std::chrono::steady_clock;
using FileStamp = decltype(FileState::stamp);
using OwnedFile = std::unique_ptr<FILE, int (*)(FILE*)>;

struct Source {
  const CachedType* type;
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
  const OwnedFile file(open_to_read(path), std::fclose);
  if (!file) fail_to_read(path, errno);
  std::string bytes(state.bytes, '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  // The file may have grown, and those of /proc state no size.
  char more[4096];
  while (const size_t count = std::fread(more, 1, sizeof more, file.get()))
    bytes.append(more, count);
  if (std::ferror(file.get())) fail_to_read(path, errno);
  return bytes;
}

// A file that cannot be opened counts as unchanged, as a removed one does.
bool has_changed(const std::string& path, std::string_view bytes) {
  const OwnedFile file(open_to_read(path), std::fclose);
  if (!file) return false;
  char part[1 << 14];
  while (const size_t count = std::fread(part, 1, sizeof part, file.get())) {
    if (bytes.substr(0, count) != std::string_view(part, count)) return true;
    bytes.remove_prefix(count);
  }
  return !bytes.empty();
}

}  // namespace

class CachedObject {
 public:
  explicit CachedObject(const Source& source)
      : text_(source.text), source_(source) {
    source_.text = text_;
  }
  ~CachedObject() {
    if (value_) source_.type->destroy(value_);
  }

  // A file may be removed once it is read, as with a model's unpacked copy.
  bool is_from(const Source& other) const {
    return !is_outdated_ && source_.type == other.type &&
           source_.is_file == other.is_file &&
           (source_.stamp == other.stamp ||
            (other.stamp == FileStamp() && value_)) &&
           source_.text == other.text;
  }

  // Returns null if the file proves to have changed. After a failure, the next
  // call tries again.
  const void* value() {
    if (!value_) {
      const std::lock_guard lock(building_);
      if (!value_) {
        if (source_.is_file) file_ = read_file(text_);
        return value_ = source_.type->create(source_.is_file ? file_ : text_);
      }
    }
    return is_current() ? value_.load() : nullptr;
  }

 private:
  // Until the stamp's tick is surely over, only the content shows a change.
  // This counts from when the stamp was seen, as a server's clock may differ.
  bool is_current() {
    if (!source_.is_file || stamp_suffices_) return true;
    const bool tick_is_over = Clock::now() - seen_at_ > kLongestTick;
    if (has_changed(text_, file_)) {
      is_outdated_ = true;
      return false;
    }
    if (tick_is_over && state_of_file(text_).bytes == int64_t(file_.size()))
      stamp_suffices_ = true;
    return true;
  }

  const Clock::time_point seen_at_ = Clock::now();
  std::atomic<bool> stamp_suffices_ = false, is_outdated_ = false;
  const std::string text_;
  Source source_;
  std::string file_;
  std::mutex building_;
  std::atomic<void*> value_ = nullptr;
};

namespace {

std::mutex cache_mutex;

// The newest comes first. The list is never destroyed, as calls may run while
// the process ends.
std::vector<std::weak_ptr<CachedObject>>& all_objects() {
  static auto* objects = new std::vector<std::weak_ptr<CachedObject>>();
  return *objects;
}

std::shared_ptr<CachedObject> find_or_add_object(const Source& source) {
  auto& all = all_objects();
  const auto has_ended = [](const auto& object) { return object.expired(); };
  all.erase(std::remove_if(all.begin(), all.end(), has_ended), all.end());
  for (const std::weak_ptr<CachedObject>& each : all) {
    const std::shared_ptr<CachedObject> object = each.lock();
    if (object && object->is_from(source)) return object;
  }
  const auto added = std::make_shared<CachedObject>(source);
  all.insert(all.begin(), added);
  return added;
}

void put_first(KeptObjects& objects,
               const std::shared_ptr<CachedObject>& object) {
  objects.erase(std::remove(objects.begin(), objects.end(), object),
                objects.end());
  objects.insert(objects.begin(), object);
}

// Returns null if the object that it finds is outdated, and then never finds
// that one again.
const void* load_object(CallOfNode& call, const Source& source) {
  std::unique_lock lock(cache_mutex);
  const KeptObjects recent = call.of_node;
  // Comparing bytes takes long, and other threads need not wait for that.
  lock.unlock();
  const auto found =
      std::find_if(recent.begin(), recent.end(),
                   [&](const auto& each) { return each->is_from(source); });
  lock.lock();
  const auto object =
      found != recent.end() ? *found : find_or_add_object(source);
  put_first(call.of_call, object);
  lock.unlock();
  const void* value = object->value();
  lock.lock();
  put_first(call.of_node, object);
  if (call.of_node.size() > kObjectsPerNode) call.of_node.pop_back();
  return value;
}

}  // namespace

void note_use_of_files() noexcept { library_uses_files = true; }

bool may_read_a_file(const OpInfo& op) {
  const Signature& signature = op.signature;
  if (!library_uses_files || !signature.takes_context) return false;
  for (const Argument& input : signature.inputs) {
    if (input.dtype == DType::kString) return true;
    if (input.type_attr < 0) continue;
    const List<DType>& allowed = signature.allowed_types[input.type_attr];
    if (std::count(allowed.begin(), allowed.end(), DType::kString)) return true;
  }
  for (int i = 0; i < signature.attrs.size; ++i) {
    const bool is_choice = op.names.attrs[i].choices.size > 0;
    if (signature.attrs[i].kind == AttrKind::kString && !is_choice) return true;
  }
  return false;
}

const void* load_file(Call& erased, const CachedType& type,
                      std::string_view path) {
  auto& call = static_cast<CallOfNode&>(erased);
  check<FailedPrecondition>(
      call.op.names.is_stateful, call.op.declared_name,
      " calls from_file, and a graph could miss a change to that file. Add "
      ".stateful() to the op's declaration, or give it the path as a string "
      "input or attribute.");
  check(path.find('\0') == path.npos, "A path cannot hold a zero byte.");
  for (;;) {
    const FileStamp stamp = state_of_file(std::string(path)).stamp;
    if (const void* value = load_object(call, {&type, true, path, stamp}))
      return value;
  }
}

const void* load_bytes(Call& call, const CachedType& type,
                       std::string_view bytes) {
  return load_object(static_cast<CallOfNode&>(call), {&type, false, bytes, {}});
}

}  // namespace portable::internal
