#pragma once

#include <filesystem>
#include <functional>

#include "analysis/model/trace.hpp"
#include "pipeline/parallel/ranks.hpp"

namespace headroom {

/// Says which records to keep, once a trace's objects and labels are known. Runs on every rank, and must give
/// the same on each.
using SelectRecords = std::function<RecordSelection(const TraceHeader&)>;

/// Collective. Reads a trace once; each rank is left with the selected records of the threads that
/// ObjectOwners gives it. With `Ranks{}`, the caller reads and holds the whole trace alone.
Trace read_trace(const Ranks& ranks, const std::filesystem::path& path, const SelectRecords& select);

/// Collective. Empties each rank's `found` into the `trace.records` of the threads' owners, behind what is
/// there, and lower ranks' first.
void deliver_records(const Ranks& ranks, TraceRecords& found, Trace& trace);

}  // namespace headroom
