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
  for (auto& pair : page.planes) {
    for (std::vector<Use>& plane : pair) {
      std::vector<Use> finer(plane.size() << by);
      for (size_t i = 0; i < finer.size(); ++i) finer[i] = plane[i >> by];
      bytes_ += (finer.size() - plane.size()) * sizeof(Use);
      plane = std::move(finer);
    }
  }
}

void Shadow::add_plane(Page& page, Access kind, std::vector<Use>& plane) {
  plane.resize(kPageBytes >> page.cell_shift);
  page.kinds |= 1 << int(kind);
  bytes_ += plane.size() * sizeof(Use);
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
