#pragma once

#include <cstdint>

#include "analysis/base/diagnostics.hpp"
#include "analysis/base/table.hpp"
#include "io/file/search_folders.hpp"

namespace headroom {

/// The table `sources`, without its `run` column: the lines of one run's hottest loops, and those around its
/// hottest lines.
///
/// A file is taken from where it was compiled unless it has changed since the recording, when its lines would
/// mislead. Otherwise it is the one under the --search folders that shares the longest end of that path.
Table source_excerpts(const Tables& run, SearchFolders& search, std::int64_t recorded_unix_s,
                      Diagnostics& diagnostics);

}  // namespace headroom
