#include "io/perf/sampled_binaries.hpp"

#include <list>
#include <set>

#include "io/perf/read_samples.hpp"

namespace headroom {

std::vector<SampledBinary> sampled_binaries(const std::filesystem::path& perf_data) {
  std::list<perf::CallFrames> opened;
  const Samples samples =
      perf::read_samples(perf::survey_recording(perf_data), {[&](const MappedFile& file) {
                           return file.is_on_disk() ? &opened.emplace_back(file.path) : nullptr;
                         }});
  std::set<std::uint32_t> used;
  for (const Location& location : samples.locations) used.insert(location.file);
  std::vector<SampledBinary> binaries;
  for (const std::uint32_t index : used) {
    if (const MappedFile& file = samples.files[index]; file.is_on_disk())
      binaries.push_back({file.path, file.build_id});
  }
  return binaries;
}

}  // namespace headroom
