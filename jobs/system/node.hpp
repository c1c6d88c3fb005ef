#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

// What Linux tells about the machine that this process runs on.

namespace headroom::jobs {

std::string host_name();

/// The CPUs that this process may use, such as "0-3,8".
std::string affinity();

/// How many cores this process may use; the hardware threads of a core count once.
int usable_cores();

/// This process's `ulimit -n`.
std::int64_t open_file_limit();
/// To the hard limit. Programs that are started later inherit that.
void raise_open_file_limit();

bool is_signal_pending(pid_t process, int signal);

/// As in perf's header: "vendor,family,model,stepping", or Arm's MIDR.
std::string cpu_id();

/// The widest vector that the CPU offers; 0 if unknown.
unsigned vector_bits();

/// The rows of the experiment summary that describe the node; empty where the node does not tell.
std::map<std::string, std::string> node_summary();
/// More such rows, which take two files for each CPU.
std::map<std::string, std::string> topology_summary();

}  // namespace headroom::jobs
