// The parts of a GpuContext that need no CUDA compiler.

#include <cstring>
#include <map>
#include <mutex>

#include "portable/gpu_context.h"

namespace portable {
namespace {

using internal::cuda::Report;

std::string message_in(const Report& report) {
  std::string message;
  for (int at = 0; at < report.size;) {
    if (const char byte = report.bytes[at++]) {
      message += byte;
      continue;
    }
    const char kind = report.bytes[at++];
    uint64_t bits;
    std::memcpy(&bits, report.bytes + at, sizeof bits);
    at += sizeof bits;
    if (kind == Report::kUnsigned) internal::append(message, bits);
    if (kind == Report::kSigned) internal::append(message, int64_t(bits));
    if (kind == Report::kReal) {
      internal::append(message, internal::bit_cast<double>(bits));
    }
  }
  return message;
}

// The numbers are those of CUdevice_attribute.
GpuDevice describe(int device) {
  const auto get = [=](int number) {
    return internal::cuda::attribute_of(device, number);
  };
  GpuDevice result;
  result.architecture = 10 * get(75) + get(76);
  result.multiprocessors = get(16);
  result.threads_per_multiprocessor = get(39);
  result.shared_bytes_per_block = get(97);
  result.shared_bytes_per_multiprocessor = get(81);
  result.l2_cache_bytes = get(38);
  return result;
}

}  // namespace

GpuContext::~GpuContext() {
  if (report_.data) executor_.free_scratch(report_);
}

const GpuDevice& GpuContext::device() const {
  static std::mutex mutex;
  static auto& known = *new std::map<int, GpuDevice>;
  const int number = internal::cuda::current_device();
  const std::lock_guard lock(mutex);
  const auto found = known.find(number);
  if (found != known.end()) return found->second;
  return known.emplace(number, describe(number)).first->second;
}

void GpuContext::refuse_if_capturable(const char* what) const {
  check<Internal>(!is_capturable_, "The op uses ", what,
                  ", which a CUDA graph cannot replay. Remove .capturable() "
                  "from its declaration.");
}

Report* GpuContext::report() {
  refuse_if_capturable("failure()");
  if (!report_.data) {
    report_ = executor_.allocate_scratch(sizeof(Report));
    internal::cuda::set_to_zero(report_.data, sizeof(Report), stream_);
  }
  return static_cast<Report*>(report_.data);
}

void GpuContext::throw_if_a_kernel_failed() const {
  if (!report_.data) return;
  Report report;
  internal::cuda::copy_to_host(&report, report_.data, sizeof report, stream_);
  internal::cuda::wait_for(stream_);
  if (report.code) throw Error(Code(report.code), message_in(report));
}

}  // namespace portable
