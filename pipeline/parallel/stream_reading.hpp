#pragma once

#include <functional>

#include "io/importer/importers.hpp"
#include "pipeline/parallel/ranks.hpp"

namespace headroom {

class TraceImporter;

struct TraceRequest {
  /// Says which records the views need, once the trace's objects and labels are known. Runs on every rank,
  /// and must give the same on each.
  std::function<RecordSelection(const TraceHeader&)> select;
  bool has_thread_rows = false;
  bool is_for_analysis = false;
};

/// Collective. Reads a trace once. Each rank is left with the selected records of the threads that
/// ObjectOwners gives it.
Measurement read_trace(const Ranks& ranks, TraceImporter& importer, const RunInput& input,
                       const TraceRequest& request);

/// Collective. The same for views alone, of whatever kind of trace `path` is.
Trace read_trace_at(const Ranks& ranks, const std::filesystem::path& path, const TraceRequest& request);

}  // namespace headroom
