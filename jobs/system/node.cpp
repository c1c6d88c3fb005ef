#include "jobs/system/node.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "analysis/base/text.hpp"
#include "io/text/number_ranges.hpp"
#include "jobs/system/text.hpp"

namespace headroom::jobs {
namespace {

namespace fs = std::filesystem;
using Fields = std::map<std::string, std::string>;

constexpr const char* cpu_folder = "/sys/devices/system/cpu";

/// The "key : value" lines up to the first empty one. Reading all of /proc/cpuinfo is slow on a large node.
Fields first_fields(const fs::path& path) {
  Fields fields;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line) && !line.empty();) {
    const std::size_t colon = line.find(':');
    if (colon != std::string::npos)
      fields[std::string(trimmed(line.substr(0, colon)))] = trimmed(line.substr(colon + 1));
  }
  return fields;
}

std::string cpu_property(std::int64_t cpu, const char* name) {
  return text_of(fmt::format("{}/cpu{}/{}", cpu_folder, cpu, name));
}

std::size_t distinct_values(const std::vector<int>& cpus, const char* property) {
  std::set<std::string> values;
  for (const int cpu : cpus) values.insert(cpu_property(cpu, property));
  values.erase("");
  return values.size();
}

std::size_t cores_among(const std::vector<int>& cpus) {
  return distinct_values(cpus, "topology/thread_siblings_list");
}

/// "always [madvise] never" gives "madvise".
std::string huge_page_policy() {
  const Texts parts = split(text_of("/sys/kernel/mm/transparent_hugepage/enabled"), '[');
  return parts.size() == 2 ? split(parts[1], ']').front() : "";
}

utsname system_names() {
  utsname names{};
  ::uname(&names);
  return names;
}

}  // namespace

std::string host_name() { return system_names().nodename; }

std::string affinity() { return first_fields("/proc/self/status")["Cpus_allowed_list"]; }

int usable_cores() {
  const auto cpus = cpus_of_list(affinity());
  const std::size_t cores = cores_among(cpus);
  return cores > 0 ? static_cast<int>(cores) : static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN));
}

std::int64_t open_file_limit() { return ::sysconf(_SC_OPEN_MAX); }

void raise_open_file_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

bool is_signal_pending(pid_t process, int signal) {
  const std::string mask = first_fields(fmt::format("/proc/{}/status", process))["ShdPnd"];
  return (std::strtoull(mask.c_str(), nullptr, 16) >> (signal - 1) & 1) != 0;
}

std::string cpu_id() {
  Fields cpu = first_fields("/proc/cpuinfo");
  if (!cpu.contains("vendor_id")) return cpu_property(0, "regs/identification/midr_el1");
  return joined({cpu["vendor_id"], cpu["cpu family"], cpu["model"], cpu["stepping"]}, ",");
}

unsigned vector_bits() {
#if defined(__x86_64__)
  return __builtin_cpu_supports("avx512f") ? 512 : __builtin_cpu_supports("avx") ? 256 : 128;
#elif defined(__aarch64__)
  const int sve = ::prctl(PR_SVE_GET_VL);
  return sve < 0 ? 128 : 8 * static_cast<unsigned>(sve & PR_SVE_VL_LEN_MASK);
#else
  return 0;
#endif
}

std::map<std::string, std::string> topology_summary() {
  const auto cpus = cpus_of_list(text_of(fs::path(cpu_folder) / "online"));
  const std::size_t cores = cores_among(cpus);
  const std::size_t sockets = distinct_values(cpus, "topology/physical_package_id");
  if (cores == 0 || sockets == 0) return {};
  return {{"cores", std::to_string(cores)},
          {"sockets", std::to_string(sockets)},
          {"cores_per_socket", std::to_string(cores / sockets)},
          {"hyperthreading", cpus.size() > cores ? "on" : "off"}};
}

std::map<std::string, std::string> node_summary() {
  Fields cpu = first_fields("/proc/cpuinfo");
  const std::int64_t own_cpu = leading_number(affinity()).value_or(0);
  const utsname names = system_names();
  Fields summary({{"model_name", cpu["model name"]},
                  {"cache_size", cpu["cache size"]},
                  {"os_version", joined({names.sysname, names.release, names.version}, " ")},
                  {"frequency_driver", cpu_property(own_cpu, "cpufreq/scaling_driver")},
                  {"frequency_governor", cpu_property(own_cpu, "cpufreq/scaling_governor")},
                  {"huge_pages", huge_page_policy()}});
  if (const auto kilohertz = leading_number(cpu_property(own_cpu, "cpufreq/cpuinfo_max_freq"))) {
    summary["max_frequency"] = fmt::format("{:.3g} GHz", static_cast<double>(*kilohertz) / 1e6);
  }
  return summary;
}

}  // namespace headroom::jobs
