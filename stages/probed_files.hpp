#pragma once

#include <filesystem>
#include <optional>

#include "io/probe/probe_file.hpp"
#include "io/recording/layout.hpp"
#include "stages/attribute.hpp"

namespace headroom {

/// The probe file of one rank, and what it means for the rank's samples. Without the file, it changes
/// nothing. Times are on the recording's own clock.
class ProbedFile {
 public:
  ProbedFile(const std::filesystem::path& folder, const std::optional<recording::SideFile>& side_file,
             Diagnostics& diagnostics);

  /// The parts of `windows`, or of all time, in which the program had not paused the collection.
  std::optional<std::vector<TimeSpan>> unpaused(std::optional<std::vector<TimeSpan>> windows) const;
  bool is_paused_at(std::uint64_t time_ns) const;

  /// Takes the probe's frames out of the stacks, and gives the threads the kernel's counts. Marks the samples
  /// as cut short if the recorder did not see the program's end.
  void amend(Samples& samples) const;
  /// `offset_ns` is what the run's clock is ahead of the recording's.
  void add_to(SampledRun& run, const FileSamples& samples, const ClassRules& rules,
              std::uint64_t offset_ns) const;

 private:
  probe::ProbeFile file_;
  std::optional<int> unfinished_rank_;
};

}  // namespace headroom
