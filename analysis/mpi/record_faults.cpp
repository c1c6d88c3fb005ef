#include "analysis/mpi/record_faults.hpp"

#include <algorithm>
#include <optional>

namespace headroom::efficiency {
namespace {

/// The burst that holds the unit of time from `time` on.
std::optional<Burst> burst_at(const std::vector<Burst>& bursts, TraceTime time) {
  const auto found = std::ranges::upper_bound(bursts, time, {}, &Burst::end);
  return found != bursts.end() && found->begin <= time ? std::optional(*found) : std::nullopt;
}

/// Takes a thread's calls in order.
class CallFitter {
 public:
  CallFitter(const StateTimes& states, TraceTime end, RecordFaults& faults)
      : states_(states), end_(end), faults_(faults), next_running_(states.running.begin()) {}

  /// False for what is no call.
  bool fit(MpiCall& call) {
    if (call.lacks_enter && !find_entry(call)) return false;
    if (call.lacks_leave) find_exit(call);
    check_against_running(call);
    previous_exit_ = call.exit;
    return true;
  }

  std::map<std::uint32_t, TraceTime> doubtful_by_type() && { return std::move(doubtful_by_type_); }

 private:
  void doubt(const MpiCall& call, TraceTime time) {
    doubtful_by_type_[call.type] += time;
    faults_.doubtful_mpi += time;
  }

  bool find_entry(MpiCall& call) {
    const bool has_run = !states_.running.empty() && states_.running.front().begin < call.exit;
    if (!previous_exit_ && !has_run) return false;
    if (const auto stop = burst_at(states_.otherwise, call.exit - 1)) {
      call.entry = std::max(stop->begin, previous_exit_.value_or(0));
    } else if (states_.running.empty() && states_.otherwise.empty()) {
      doubt(call, call.exit - previous_exit_.value_or(0));
    } else {
      return false;
    }
    faults_.add(Fault::missing_enter, call.exit);
    return true;
  }

  void find_exit(MpiCall& call) {
    const TraceTime latest = call.exit;
    const auto running = burst_at(states_.running, call.entry);
    if (const auto stop = burst_at(states_.otherwise, call.entry)) {
      call.exit = std::min(stop->end, latest);
    } else {
      call.exit = call.entry;
      // A call too short for the clock has no state of its own, but splits the one around it.
      if (!running || running->begin < call.entry) doubt(call, latest - call.entry);
    }
    // A trace may well end during a call.
    if (call.exit < end_) faults_.add(Fault::missing_leave, call.entry);
  }

  void check_against_running(const MpiCall& call) {
    const auto last = states_.running.end();
    while (next_running_ != last && next_running_->end <= call.entry) ++next_running_;
    TraceTime running = 0;
    for (auto burst = next_running_; burst != last && burst->begin < call.exit; ++burst)
      running += std::min(burst->end, call.exit) - std::max(burst->begin, call.entry);
    if (running == 0) return;
    faults_.add(Fault::running_in_call, std::max(next_running_->begin, call.entry));
    doubt(call, running);
  }

  const StateTimes& states_;
  TraceTime end_;
  RecordFaults& faults_;
  std::vector<Burst>::const_iterator next_running_;
  std::optional<TraceTime> previous_exit_;
  std::map<std::uint32_t, TraceTime> doubtful_by_type_;
};

}  // namespace

void check_states(const std::vector<StateRecord>& states, TraceTime useful, TraceTime end,
                  RecordFaults& faults) {
  TraceTime running_until = 0;
  TraceTime other_until = 0;
  TraceTime claimed = 0;    // by any record of Running
  TraceTime contested = 0;  // by one of another state too
  for (const StateRecord& state : states) {
    const TraceTime state_end = std::min(state.end, end);
    if (state_end <= state.begin) continue;
    const bool is_running = state.state == running_state;
    TraceTime& own_until = is_running ? running_until : other_until;
    const TraceTime rival_until = is_running ? other_until : running_until;
    const bool is_repeat = is_running && state_end == running_until;
    if (state.begin < rival_until || (is_running && state.begin < running_until && !is_repeat))
      faults.add(Fault::overlapping_states, state.begin);
    const TraceTime new_from = std::max(state.begin, own_until);
    contested += std::max<TraceTime>(std::min(state_end, rival_until) - new_from, 0);
    if (is_running) claimed += std::max<TraceTime>(state_end - new_from, 0);
    own_until = std::max(own_until, state_end);
  }
  // For Paraver, the end of any state makes the thread idle, even if another goes on.
  if (faults.of(Fault::overlapping_states).count > 0)
    faults.doubtful_useful = std::max(contested, std::abs(claimed - useful));
}

std::map<std::uint32_t, TraceTime> fit_calls_to_states(std::vector<MpiCall>& calls, const StateTimes& states,
                                                       TraceTime end, RecordFaults& faults) {
  CallFitter fitter(states, end, faults);
  std::size_t kept = 0;
  for (MpiCall& call : calls) {
    if (fitter.fit(call)) calls[kept++] = call;
  }
  calls.resize(kept);
  return std::move(fitter).doubtful_by_type();
}

}  // namespace headroom::efficiency
