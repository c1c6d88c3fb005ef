#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "io/cube/archive.hpp"

// anchor.xml defines the three dimensions of a cube: metrics, call paths and locations.

namespace headroom::cube {

struct Metric {
  std::string name;  ///< the unique one
  std::string unit;
  std::string data_type;
  std::string stem;  ///< of its two members
  bool is_inclusive = false;
  bool is_part = false;  ///< of another metric
};

struct Region {
  std::string name;
  std::string mangled_name;
  std::string paradigm;
  std::string role;
  std::string file;  ///< or the name of a library
  unsigned first_line = 0;
  unsigned last_line = 0;
};

struct CallNode {
  std::uint32_t parent = 0;
  std::uint32_t region = 0;
  std::string call_site;  ///< "file:line"; empty if unknown
  std::vector<std::uint32_t> children;
};

struct Location {
  enum class Kind { thread, gpu, metric };

  Kind kind = Kind::thread;
  int rank = 0;
  int thread = 0;
  bool is_sum_of_threads = false;
};

struct Anchor {
  std::string creator;
  std::vector<Metric> metrics;
  std::vector<Region> regions;
  /// In pre-order. Node 0 is not in the file, and has its roots as children.
  std::vector<CallNode> nodes;
  std::vector<Location> locations;  ///< in the order of the values in a row
  std::set<std::string> hosts;
};

/// Throws an InputError that names the line, if the anchor is missing or unusable.
Anchor read_anchor(const Archive& archive);

}  // namespace headroom::cube
