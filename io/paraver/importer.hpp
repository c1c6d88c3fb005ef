#pragma once

#include <memory>

#include "io/importer/importer.hpp"

namespace headroom::paraver {

/// A Paraver trace, plain or in gzip, is one run.
std::unique_ptr<Importer> importer();

/// For tools that write their traces in this format: the run that `path` is, if its labels pass the test.
std::vector<RunInput> find_labelled_trace(const std::filesystem::path& path,
                                          bool (*test)(const TraceLabels&));

}  // namespace headroom::paraver
