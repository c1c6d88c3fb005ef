#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analysis/views/view.hpp"

namespace headroom {

/// paramedir's arguments: a trace, and cfgs, each followed by the name of its output or not.
struct ViewArguments {
  struct Cfg {
    std::filesystem::path path;
    std::optional<std::filesystem::path> output;
  };

  explicit ViewArguments(const Texts& words);

  /// The trace, its labels and the cfgs.
  std::vector<std::filesystem::path> inputs() const;

  std::filesystem::path trace;
  std::vector<Cfg> cfgs;
};

/// Where paramedir writes the main view of a cfg.
std::filesystem::path main_view_path(const ViewArguments::Cfg& cfg, const ViewConfig& config);

/// A file name for any view: "mpi_stats.h1.MPI_call_profile.csv", "useful.w2.Useful.csv".
std::string view_file_name(const ViewArguments::Cfg& cfg, const ViewConfig& config, ViewChoice view);

}  // namespace headroom
