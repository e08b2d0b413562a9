#include "gpu/simulated/driver/races.h"

#include <algorithm>
#include <cstring>

#include "gpu/simulated/driver/scheduler.h"
#include "gpu/simulated/driver/source_lines.h"

namespace simulated_gpu {
namespace {

constexpr unsigned bit(Access kind) { return 1 << int(kind); }

constexpr unsigned kWrites =
    bit(Access::kWrite) | bit(Access::kVolatileWrite) | bit(Access::kAtomic);
constexpr unsigned kPlain = bit(Access::kRead) | bit(Access::kWrite);
constexpr unsigned kVolatile =
    bit(Access::kVolatileRead) | bit(Access::kVolatileWrite);

// For each kind of access, this has the kinds that it can race with.
constexpr unsigned kRivals[kAccessKinds] = {
    kWrites,
    kPlain | kVolatile | kWrites,
    bit(Access::kWrite) | bit(Access::kVolatileWrite),
    kPlain | kVolatile,
    kPlain,
};

size_t cell_at(const Shadow::Page& page, uintptr_t address) {
  return address % Shadow::kPageBytes >> page.cell_shift;
}

Use use_in(const Shadow::Page& page, Access kind, bool is_last, size_t cell) {
  const Shadow::Plane& plane = page.planes[int(kind)][is_last];
  return plane ? plane[cell] : Use();
}

std::string as_text(uint3 position) {
  return "(" + std::to_string(position.x) + ", " + std::to_string(position.y) +
         ", " + std::to_string(position.z) + ")";
}

}  // namespace

void Races::add(Range range, Access kind, const void* site, bool is_shared) {
  // To copy a struct, the compiler announces both accesses before it makes any.
  if (bit(kind) & kWrites || range.overlaps(doubt_.range)) settle();
  const Use use = {order_.now(), uint64_t(order_.thread()),
                   uint64_t(shadow_.number_of(site))};
  for (uintptr_t at = range.begin; at < range.end;) {
    const uintptr_t end =
        std::min(range.end, (at | (Shadow::kPageBytes - 1)) + 1);
    if (Shadow::Page* page = shadow_.page_for({at, end})) {
      for (const uintptr_t step = 1 << page->cell_shift; at < end; at += step) {
        add_to_cell(*page, {at, at + step}, {use, kind}, is_shared);
      }
    }
    at = end;
  }
}

// A use can be forgotten once a later one of its kind comes after it. Of those
// that cannot, the first and the last are kept.
void Races::add_to_cell(Shadow::Page& page, Range cell, Side side,
                        bool is_shared) {
  const bool repeats = page.kinds & kRivals[int(side.kind)] &&
                       check(page, cell, side, is_shared);
  const size_t index = cell_at(page, cell.begin);
  Use& first = shadow_.slot(page, side.kind, false, index);
  if (repeats || !is_settled(first, is_shared)) {
    shadow_.slot(page, side.kind, true, index) = side.use;
    return;
  }
  first = side.use;
  Shadow::Plane& lasts = page.planes[int(side.kind)][true];
  if (!lasts) return;
  if (!is_settled(lasts[index], is_shared)) {
    std::swap(first, lasts[index]);
  } else {
    lasts[index] = {};
  }
}

bool Races::check(const Shadow::Page& page, Range cell, Side side,
                  bool is_shared) {
  const size_t index = cell_at(page, cell.begin);
  const auto rival_of_kind = [&](Access kind) {
    const Use first = use_in(page, kind, false, index);
    const Use last = use_in(page, kind, true, index);
    // The writes that are kept all gave one value, so a read may follow any.
    const bool follows_any =
        kind == Access::kWrite && !(bit(side.kind) & kWrites);
    // A counter's last atomic function has seen the others, so a reset may
    // follow.
    const bool follows_last =
        follows_any || (kind == Access::kAtomic && side.kind == Access::kWrite);
    const bool has_last = last.time >= (is_shared ? order_.block_start() : 1);
    if (is_settled(first, is_shared)) {
      return follows_any || is_settled(last, is_shared) ? Use() : last;
    }
    return follows_last && has_last && is_settled(last, is_shared) ? Use()
                                                                   : first;
  };
  if (side.kind == Access::kWrite) {
    if (const Use other = rival_of_kind(Access::kWrite); other.time) {
      if (doubt_.old_bytes.empty()) {
        doubt_.race = {side, {other, Access::kWrite}, is_shared};
        doubt_.range.begin = cell.begin;
      }
      doubt_.old_bytes.append(
          reinterpret_cast<const char*>(doubt_.range.begin) +
              doubt_.old_bytes.size(),
          reinterpret_cast<const char*>(cell.end));
      doubt_.range.end = cell.end;
      return true;
    }
  }
  for (unsigned kinds = page.kinds & kRivals[int(side.kind)]; kinds;
       kinds &= kinds - 1) {
    const Access kind = Access(__builtin_ctz(kinds));
    const Race race = {side, {rival_of_kind(kind), kind}, is_shared};
    if (!race.earlier.use.time) continue;
    const unsigned both = bit(kind) | bit(side.kind);
    if (both == (bit(Access::kRead) | bit(Access::kAtomic))) {
      const Use read = kind == Access::kRead ? race.earlier.use : side.use;
      stale_reads_.try_emplace(shadow_.site_of(read), race);
    } else if (both & kPlain || is_in_step(race)) {
      report(race);
    }
  }
  return false;
}

// Volatile accesses may race, as those of a flag do. But old kernels also use
// them for shared memory, and count on a warp's lanes to run in step.
bool Races::is_in_step(const Race& race) const {
  return race.is_shared && !order_.block_has_fenced() &&
         race.earlier.use.thread / kWarpSize ==
             race.later.use.thread / kWarpSize;
}

void Races::settle_doubt() {
  if (std::memcmp(doubt_.old_bytes.data(),
                  reinterpret_cast<const void*>(doubt_.range.begin),
                  doubt_.old_bytes.size())) {
    report(doubt_.race);
  }
  doubt_.old_bytes.clear();
  doubt_.range = {};
}

void Races::excuse_reads_before(Range range) {
  const Shadow::Page* page = shadow_.page_for(range);
  if (!page) return;
  for (const bool is_last : {false, true}) {
    const Use read =
        use_in(*page, Access::kRead, is_last, cell_at(*page, range.begin));
    if (read.time >= order_.block_start() && read.thread == order_.thread()) {
      excused_sites_.insert(shadow_.site_of(read));
    }
  }
}

// The compiler may make several sites of one line, as it unrolls a loop.
void Races::finish() {
  for (const auto& [site, race] : stale_reads_) {
    const auto has_its_line = [site = site](const void* excused) {
      return source_line_of(excused) == source_line_of(site);
    };
    if (!excused_sites_.count(site) &&
        std::none_of(excused_sites_.begin(), excused_sites_.end(),
                     has_its_line)) {
      report(race);
    }
  }
}

std::string Races::describe(Side side) const {
  const char* const verbs[kAccessKinds] = {"reads", "writes", "reads", "writes",
                                           "atomically updates"};
  const uint64_t block = order_.block_at(side.use.time);
  return "The thread " +
         as_text(position_in(config_.blockDim, side.use.thread)) +
         " of the block " + as_text(position_in(config_.gridDim, block)) + " " +
         verbs[int(side.kind)] + " it\n  at " +
         source_line_of(shadow_.site_of(side.use));
}

void Races::report(const Race& race) const {
  const Use a = race.earlier.use, b = race.later.use;
  const char* advice =
      order_.block_at(a.time) != order_.block_at(b.time)
          ? "Blocks do not wait for each other, so use atomic functions or a "
            "second kernel."
      : a.thread / kWarpSize != b.thread / kWarpSize
          ? "Put __syncthreads() between the two, or use atomic functions."
          : "The lanes of a warp do not run in step either. Put "
            "__syncthreads() or __syncwarp() between the two, or use atomic "
            "functions.";
  const Trace no_calls(nullptr);
  blame(no_calls);
  fail(race.is_shared ? "race in shared memory" : "race in global memory",
       "Two threads use the same memory, in no certain order. %s\n%s\n%s",
       advice, describe(race.earlier).c_str(), describe(race.later).c_str());
}

}  // namespace simulated_gpu
