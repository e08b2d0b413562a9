// Remembers who has used each piece of memory in one kernel.

#ifndef GPU_SIMULATED_DRIVER_SHADOW_H_
#define GPU_SIMULATED_DRIVER_SHADOW_H_

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "gpu/simulated/driver/faults.h"
#include "tfop_simulated_abi.h"

namespace simulated_gpu {

inline constexpr int kAccessKinds = int(Access::kAtomic) + 1;

// A Use is one access. Its time is 0 where there has been none.
struct Use {
  uint64_t time : 38, thread : 10, site : 16;
};

class Shadow {
 public:
  static constexpr uintptr_t kPageBytes = 4096;

  using Plane = std::unique_ptr<Use[]>;

  // A Page is cut into cells as wide as its narrowest access. For each cell and
  // each kind of access, it holds a first and a last use, in planes that stay
  // empty until they are needed.
  struct Page {
    int cell_shift = kWidestShift;
    unsigned kinds = 0;  // This has a bit for each kind that has a plane.
    Plane planes[kAccessKinds][2];
  };

  Shadow() = default;
  Shadow(const Shadow&) = delete;
  ~Shadow();

  // Returns the page that holds the range, with cells that divide it. Returns
  // null for a new page once the shadow has reached its limit.
  Page* page_for(Range range) {
    const uintptr_t number = range.begin / kPageBytes;
    Cached& cached = cache_[number % kCachedPages];
    if (cached.number != number) cached = {number, find(number)};
    const int shift = __builtin_ctzll(range.begin | range.end);
    if (cached.page && shift < cached.page->cell_shift) {
      split_cells(*cached.page, shift);
    }
    return cached.page;
  }

  Use& slot(Page& page, Access kind, bool is_last, size_t cell) {
    Plane& plane = page.planes[int(kind)][is_last];
    if (!plane) add_plane(page, kind, plane);
    return plane[cell];
  }

  // A site's number fits in a Use, where its address would not.
  int number_of(const void* site) {
    const int number = uintptr_t(site) * kMixer >> 48;
    return sites_[number] == site ? number : add_site(site, number);
  }
  const void* site_of(Use use) const { return sites_[use.site]; }

 private:
  static constexpr int kWidestShift = 4, kSites = 1 << 16;
  // The number is odd, as tensors often lie a power of two apart.
  static constexpr int kCachedPages = 4093;
  static constexpr uint64_t kMixer = 0x9E3779B97F4A7C15;

  struct Cached {
    uintptr_t number = 0;
    Page* page = nullptr;
  };

  Page* find(uintptr_t number);
  void split_cells(Page& page, int shift);
  void add_plane(Page& page, Access kind, Plane& plane);
  int add_site(const void* site, int number);

  // The kernels share this table, as it is too large to clear for each one.
  inline static const void* sites_[kSites];

  std::unordered_map<uintptr_t, Page> pages_;
  Cached cache_[kCachedPages];
  std::vector<int> used_sites_;
  size_t bytes_ = 0;
};

}  // namespace simulated_gpu

#endif  // GPU_SIMULATED_DRIVER_SHADOW_H_
