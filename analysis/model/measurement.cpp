#include "analysis/model/measurement.hpp"

#include <algorithm>

namespace headroom {

void Measurement::merge(Measurement&& other) {
  info.diagnostics.merge(other.info.diagnostics);
  for (const auto& [host, boot_ns] : other.system.boot_unix_ns)
    system.boot_unix_ns[host] = std::max(system.boot_unix_ns[host], boot_ns);
  if (!samples) {
    samples = std::move(other.samples);
  } else if (other.samples) {
    samples->merge(std::move(*other.samples));
  }
}

}  // namespace headroom
