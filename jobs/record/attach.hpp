#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "jobs/record/perf_events.hpp"

// Recording what runs already: one process, or the whole node.

namespace headroom::jobs {

inline constexpr std::int64_t default_system_wide_s = 10;

/// The process with this id, or the only one with this name. Otherwise an InputError.
pid_t find_process(const std::string& id_or_name);

Texts command_line_of(pid_t process);
/// The CPUs that it may use, such as "0-3,8".
std::string affinity_of(pid_t process);

/// Throws an InputError that says what to change, if this user may not sample the process, or all.
void check_may_sample(pid_t process);

/// Keeps Ctrl-C and SIGTERM for wait_for_end(), also from threads that are started later. They stay blocked,
/// so that a second one cannot cut the recording's files short.
void block_ending_signals();

/// Returns when the process has ended, when the time is up, or at one of those signals.
void wait_for_end(pid_t process, std::optional<std::int64_t> duration_s, const Notify& notify);

}  // namespace headroom::jobs
