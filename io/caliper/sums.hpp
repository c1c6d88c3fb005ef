#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "io/caliper/columns.hpp"

namespace headroom::caliper {

/// What tells records apart. Those that differ only in anything else, such as an iteration, add up.
struct Cell {
  enum class GpuWork : std::uint8_t { unknown, kernel, copy };
  static constexpr int no_rank = -1;

  int rank = no_rank;
  std::uint64_t thread = 0;
  CallPathProfile::PathIndex path = CallPathProfile::root;
  GpuWork gpu_work = GpuWork::unknown;

  auto operator<=>(const Cell&) const = default;
};

struct CellSums {
  struct Sum {
    std::uint32_t column = 0;
    std::uint32_t records = 0;
    double amount = 0;
  };
  std::vector<Sum> sums;

  /// Null if no record had that column.
  const Sum* find(std::size_t column) const;
};

/// A file's measurements that have a call path, whatever their columns mean.
struct Sums {
  std::vector<Column> columns;
  std::map<Cell, CellSums> cells;
  std::map<std::string, std::string> globals;
  std::string version;
  std::uint64_t records = 0;
  std::uint64_t lines = 0;
  bool has_globals = false;  ///< as a whole record; it comes last
  bool is_of_spot = false;   ///< the configuration that sums up the ranks
};

/// Also gives `profile` its regions and paths. Throws an InputError that names the line.
Sums read_sums(const std::filesystem::path& file, CallPathProfile& profile);

}  // namespace headroom::caliper
