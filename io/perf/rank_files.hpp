#pragma once

#include "io/binary/binaries.hpp"
#include "io/importer/importer.hpp"

// One rank's files become a Measurement in these steps:
//
//   rankN.json    the side file: the command, the host, the calibration           io/recording
//   rankN.probe   what the probe timed, and when the program paused                io/probe
//   rankN.data    first pass: events, processes and their mappings                 survey
//                 second pass: counts by thread, address and call path; registers  read_samples
//
// A file from plain `perf record` has neither of the first two, and may hold a whole launch.

namespace headroom::perf {

/// When any of the first few hundred ranks was paused, on the wall clock. Unless the first rank pauses, only
/// its probe file is read, and the result is empty.
std::vector<TimeSpan> pauses_of_ranks(const std::vector<InputPart>& parts);

/// Gives `into` the file's `raw_samples`, and adds all else to its `samples`. A file that cannot be read is
/// entered among the run's unreadable files.
void read_rank_files(const InputPart& part, const std::vector<TimeSpan>& pauses_of_run,
                     const SampleFilter& filter, Binaries& binaries, Measurement& into);

}  // namespace headroom::perf
