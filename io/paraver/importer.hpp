#pragma once

#include <functional>
#include <memory>

#include "io/importer/importer.hpp"
#include "io/paraver/labels.hpp"

namespace headroom {
class StreamDriver;
}

namespace headroom::paraver {

/// A Paraver trace, plain or in gzip, is one run.
std::unique_ptr<Importer> importer();

// For other tools that write their traces in this format.

/// The run that `path` is, if its .pcf has one of those types.
std::vector<RunInput> find_labelled_trace(const std::filesystem::path& path, std::span<const TypeMark> marks);

/// Collective. Fills `into.trace`, the elapsed time and the diagnostics. Before any record is read, `prepare`
/// may add to the labels, and says which records an analysis needs beside those of the views.
void read_prv(const RunInput& run, StreamDriver& driver,
              const std::function<RecordSelection(Trace&)>& prepare, Measurement& into);

}  // namespace headroom::paraver
