#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "jobs/system/process.hpp"

// Recording what runs already: one process, or the whole node.

namespace headroom::jobs {

inline constexpr pid_t all_processes = -1;
inline constexpr std::int64_t default_system_wide_s = 10;

/// The process with this id, or the only one with this name. Otherwise an InputError.
pid_t find_process(const std::string& id_or_name);

Texts command_line_of(pid_t process);
/// The CPUs that it may use, such as "0-3,8".
std::string affinity_of(pid_t process);

/// Throws an InputError that says what to change, if this user may not sample the process, or all.
void check_may_sample(pid_t process);

/// Returns when the process has ended, when the time is up, or at Ctrl-C or SIGTERM. Those signals stay
/// blocked, so that a second one cannot cut the recording's files short.
void wait_for_end(pid_t process, std::optional<std::int64_t> duration_s, const Notify& notify);

}  // namespace headroom::jobs
