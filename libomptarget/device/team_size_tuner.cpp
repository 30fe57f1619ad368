#include "libomptarget/device/team_size_tuner.h"

#include <algorithm>

namespace davit {

TeamSizeTuner::Choice TeamSizeTuner::choose(const Launch &launch) {
  if (is_busy_.exchange(true, std::memory_order_acquire))
    return {launch.usual_threads};
  const Choice choice = choose_alone(launch);
  if (!choice.is_trial)
    is_busy_.store(false, std::memory_order_release);
  return choice;
}

TeamSizeTuner::Choice TeamSizeTuner::choose_alone(const Launch &launch) {
  if (launch.iterations != iterations_) {
    // The choice stands for the work that it was made for, so trials are paid for only once.
    if (settled_)
      return {launch.usual_threads};
    iterations_ = launch.iterations;
    repeats_ = count_ = 0;
  }
  if (settled_)
    return {settled_};
  if (!launch.can_be_timed || (count_ == 0 && ++repeats_ <= kWarmUp))
    return {launch.usual_threads};
  if (count_ == 0)
    list_candidates(launch);
  return {candidates_[turn_].threads, true};
}

void TeamSizeTuner::list_candidates(const Launch &launch) {
  turn_ = 0;
  candidates_[count_++] = {launch.usual_threads};
  for (const uint32_t threads : {64U, 128U, 256U, 512U})
    if (threads != launch.usual_threads && threads <= launch.most_threads)
      candidates_[count_++] = {threads};
}

// The work may differ from launch to launch, so the others take turns with the usual size, and one
// wins only if its slowest launch beats that size's fastest. One that cannot is dropped at once.
void TeamSizeTuner::record(uint64_t nanoseconds) {
  Candidate &tried = candidates_[turn_++];
  ++tried.samples;
  tried.fastest = std::min(tried.fastest, nanoseconds);
  tried.slowest = std::max(tried.slowest, nanoseconds);

  const Candidate &usual = candidates_[0];
  for (uint32_t i = count_; --i > 0;)
    if (usual.fastest < kShortestNs ||
        candidates_[i].slowest > usual.fastest - usual.fastest / 64) {
      std::shift_left(&candidates_[i], candidates_.data() + count_--, 1);
      turn_ -= i < turn_;
    }
  turn_ %= count_;
  if (count_ == 1)
    settled_ = usual.threads;
  else if (candidates_[count_ - 1].samples == kSamples)
    settled_ = std::ranges::min_element(&candidates_[1], candidates_.data() + count_, {},
                                        &Candidate::slowest)
                   ->threads;
  is_busy_.store(false, std::memory_order_release);
}

} // namespace davit
