#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/model/call_path_profile.hpp"

namespace headroom::hpctoolkit {

struct Metric {
  std::string name;
  std::uint16_t inclusive_id = 0;  ///< of its values in the scope "execution"
};

/// An entry point, a function, a loop, a source line or an instruction.
struct Context {
  std::uint32_t parent = 0;
  CallPathProfile::PathIndex path = CallPathProfile::root;  ///< that it is, or lies in
  std::string file;  ///< these two if it is a source line, or lies in one
  unsigned line = 0;
};

/// What meta.db defines.
struct Meta {
  std::string title;
  Texts identifier_kinds;
  std::vector<Metric> metrics;
  std::vector<Context> contexts;  ///< the first is above all entry points
  std::unordered_map<std::uint32_t, std::uint32_t> context_of_id;
};

/// Also gives `profile` its regions and paths.
Meta read_meta(const std::filesystem::path& file, CallPathProfile& profile);

}  // namespace headroom::hpctoolkit
