#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "analysis/model/recorded_mpi.hpp"
#include "io/binary/binaries.hpp"
#include "io/probe/probe_file.hpp"
#include "io/recording/layout.hpp"

namespace headroom::probe {

/// The probe file of one rank, and what it means for the rank's samples. Without the file, it changes
/// nothing.
class ProbedRankReader {
 public:
  ProbedRankReader(const std::filesystem::path& folder, const std::optional<recording::SideFile>& side_file,
                   Diagnostics& diagnostics);

  /// When the program had paused the collection, on the recording's clock.
  const std::vector<TimeSpan>& pauses() const { return file_.pauses; }
  /// Of the processes that use MPI, by pid.
  std::map<std::uint32_t, int> world_ranks() const;
  /// Takes the probe's frames out of the stacks, and gives the threads the kernel's counts. Marks the samples
  /// as cut short if the recorder did not see the program's end, and as lacking what their sampler cannot
  /// see.
  void amend(Samples& samples) const;
  /// Also gives `samples` the locations that the probe saw, so that their functions are classed too.
  void add_to(ProbedRun& run, std::vector<RecordedMpi>& mpi, const std::map<std::uint32_t, int>& rank_of_pid,
              Binaries& binaries, Samples& samples) const;

 private:
  ProbeFile file_;
  std::filesystem::path mpi_events_path_;
  std::string sampler_;  ///< as the side file names it
  int rank_ = 0;
  int launched_ranks_ = 0;
  std::optional<int> unfinished_rank_;
};

}  // namespace headroom::probe
