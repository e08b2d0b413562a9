// Makes a thread that waits in a loop give way, and ends a kernel that would
// never end.

#ifndef GPU_SIMULATED_DRIVER_SPINS_H_
#define GPU_SIMULATED_DRIVER_SPINS_H_

#include <cstdint>
#include <vector>

namespace simulated_gpu {

class Spins {
 public:
  // Only the queue's thread may make one, and only one at a time.
  explicit Spins(int block_threads);
  Spins(const Spins&) = delete;
  ~Spins();

  // Counts a step of the thread. A poll is one that may be a wait for others.
  // Returns whether the thread has had its turn.
  bool step(int thread, const void* address, bool is_poll) {
    Turn& turn = turns_[thread];
    has_stepped_ = true;
    turn.addresses |= uint64_t{1} << (uintptr_t(address) * kMixer >> 58);
    turn.work += is_poll ? kPollWork : 1;
    if (turn.work < kTurnWork) return false;
    end_turn(turn);
    return true;
  }

  void end_thread(int thread) {
    turns_[thread] = {};
    idle_turns_ = seconds_ = 0, has_stepped_ = true;
  }

 private:
  static constexpr int kPollWork = 64, kTurnWork = 1 << 16;
  static constexpr uint64_t kMixer = 0x9E3779B97F4A7C15;

  struct Turn {
    uint64_t addresses = 0;  // Each address sets one of these bits.
    int work = 0;
  };

  static void count_second(int signal);
  void end_turn(Turn& turn);

  std::vector<Turn> turns_;
  int idle_turns_ = 0, silent_seconds_ = 0;
  // A signal's handler shares these two.
  volatile int seconds_ = 0;
  volatile bool has_stepped_ = false;
};

}  // namespace simulated_gpu

#endif  // GPU_SIMULATED_DRIVER_SPINS_H_
