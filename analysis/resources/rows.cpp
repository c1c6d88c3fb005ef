#include "analysis/resources/rows.hpp"

#include "analysis/base/schema.hpp"

namespace headroom {

const Schema FileRow::schema = schema_of<FileRow>(
    "files", "The calls on each file; sums over threads and ranks", run_column<FileRow>,
    column<&FileRow::path>("absolute, with links resolved; '[other files]' sums those without a row"),
    column<&FileRow::read_bytes>("B", "from the page cache or the device"),
    column<&FileRow::write_bytes>("B", "to the page cache or the device"),
    column<&FileRow::time_s>("s", "wall time in the calls"),
    column<&FileRow::calls>("that opened, read, wrote, flushed, resized or closed it"),
    column<&FileRow::reads>("among the calls"), column<&FileRow::writes>("among the calls"),
    column<&FileRow::ranks>("that used it"));

const Schema FileCallRow::schema = schema_of<FileCallRow>(
    "file_calls", "The calls on files, by their stack; sums over threads and ranks", run_column<FileCallRow>,
    column<&FileCallRow::function>("of the C library; read, write or close for those that stdio makes"),
    column<&FileCallRow::caller>("the innermost function of user code"),
    column<&FileCallRow::source>("file and line of its call"),
    column<&FileCallRow::read_bytes>("B", "by the calls"),
    column<&FileCallRow::write_bytes>("B", "by the calls"),
    column<&FileCallRow::time_s>("s", "wall time in the calls"), column<&FileCallRow::calls>("their number"),
    column<&FileCallRow::callers>("innermost first"));

const Schema RankResourceRow::schema = schema_of<RankResourceRow>(
    "rank_resources", "Each rank's memory and file I/O, with its child processes",
    run_column<RankResourceRow>, column<&RankResourceRow::rank>("in the launch"),
    column<&RankResourceRow::host>("its node"),
    column<&RankResourceRow::peak_rss_mb>("MB", "the most resident memory at one time"),
    column<&RankResourceRow::read_bytes>("B", "from files"),
    column<&RankResourceRow::write_bytes>("B", "to files"),
    column<&RankResourceRow::io_s>("s", "in calls on files; the sum over its threads"));

const Schema MemoryRow::schema = schema_of<MemoryRow>(
    "memory", "Resident memory over time; each rank counts with its most in a step", run_column<MemoryRow>,
    column<&MemoryRow::begin_s>("s", "from each rank's start"),
    column<&MemoryRow::end_s>("s", "from each rank's start"),
    column<&MemoryRow::largest_mb>("MB", "of the largest rank"),
    column<&MemoryRow::mean_mb>("MB", "over the ranks that were running"),
    column<&MemoryRow::total_mb>("MB", "their sum; pages that ranks share count for each"));

}  // namespace headroom
