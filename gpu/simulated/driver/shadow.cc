#include "gpu/simulated/driver/shadow.h"

#include <cstdio>
#include <utility>

namespace simulated_gpu {
namespace {

constexpr size_t kMostBytes = size_t{1} << 30;

}  // namespace

Shadow::~Shadow() {
  for (const int number : used_sites_) sites_[number] = nullptr;
}

Shadow::Page* Shadow::find(uintptr_t number) {
  if (bytes_ < kMostBytes) return &pages_[number];
  static bool has_told = false;
  if (!std::exchange(has_told, true)) {
    std::fputs(
        "Simulated GPU: a kernel uses so much memory that only a part of it is "
        "checked for races. Test with smaller tensors too.\n",
        stderr);
  }
  const auto found = pages_.find(number);
  return found == pages_.end() ? nullptr : &found->second;
}

void Shadow::split_cells(Page& page, int shift) {
  const int by = std::exchange(page.cell_shift, shift) - shift;
  const size_t cells = kPageBytes >> shift;
  for (auto& pair : page.planes) {
    for (Plane& plane : pair) {
      if (!plane) continue;
      const Plane coarse = std::exchange(plane, std::make_unique<Use[]>(cells));
      for (size_t i = 0; i < cells; ++i) plane[i] = coarse[i >> by];
      bytes_ += (cells - (cells >> by)) * sizeof(Use);
    }
  }
}

void Shadow::add_plane(Page& page, Access kind, Plane& plane) {
  const size_t cells = kPageBytes >> page.cell_shift;
  plane = std::make_unique<Use[]>(cells);
  page.kinds |= 1 << int(kind);
  bytes_ += cells * sizeof(Use);
}

int Shadow::add_site(const void* site, int number) {
  while (sites_[number] && sites_[number] != site) {
    number = (number + 1) % kSites;
  }
  if (sites_[number]) return number;
  if (used_sites_.size() + 1 == kSites) {
    fail(kUnsupported,
         "A kernel uses memory in over 65,000 places of its code.");
  }
  used_sites_.push_back(number);
  sites_[number] = site;
  return number;
}

}  // namespace simulated_gpu
