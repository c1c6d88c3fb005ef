#pragma once

#include <functional>
#include <memory>

#include "io/binary/binaries.hpp"
#include "io/importer/importer.hpp"

namespace headroom::perf {

/// A perf.data file or directory is one run. In a folder, files whose names differ only in "rank<R>" form a
/// run, and every other file is a run of its own; if no name has a rank, all files are taken for the ranks of
/// one run, which their times must then bear out.
std::unique_ptr<Importer> importer(const SampleFilter& filter, std::function<Binaries&()> binaries);

}  // namespace headroom::perf
