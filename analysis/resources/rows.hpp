#pragma once

#include "analysis/base/table.hpp"

namespace headroom {

struct FileRow {
  std::string run, path;
  std::uint64_t read_bytes = 0, write_bytes = 0;
  double time_s = absent;
  std::uint64_t calls = 0, reads = 0, writes = 0, ranks = 0;
  static const Schema schema;

  /// Absent if it was neither read nor written.
  double bytes_per_transfer() const {
    return reads + writes == 0 ? absent : as_real(read_bytes + write_bytes) / as_real(reads + writes);
  }
};

struct FileCallRow {
  std::string run, function, caller, source;
  std::uint64_t read_bytes = 0, write_bytes = 0;
  double time_s = absent;
  std::uint64_t calls = 0;
  std::string callers;
  static const Schema schema;
};

struct RankResourceRow {
  std::string run;
  std::int64_t rank = 0;
  std::string host;
  double peak_rss_mb = absent;
  std::optional<std::int64_t> read_bytes, write_bytes;
  double io_s = absent;
  static const Schema schema;
};

struct MemoryRow {
  std::string run;
  double begin_s = absent, end_s = absent, largest_mb = absent, mean_mb = absent, total_mb = absent;
  static const Schema schema;
};

}  // namespace headroom
