#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/binary/binaries.hpp"
#include "io/file/search_folders.hpp"
#include "io/importer/importer.hpp"

namespace headroom {

/// One importer for each format that `analyze` reads.
class Importers {
 public:
  /// `options` must outlive this.
  explicit Importers(const AnalysisOptions& options);

  /// The runs that the arguments PATH or NAME=PATH stand for, in order. A folder that is no run itself stands
  /// for the runs in its subfolders, or else in its files, in the order of their names. Throws an InputError
  /// for an argument that gives no run, and for a file among those that has only the name of a trace or
  /// store.
  std::vector<RunInput> discover(const Texts& arguments);
  /// For `view`: the one trace that a file or folder is. Throws an InputError if it is none.
  RunInput find_trace(const std::filesystem::path& path);
  Importer& of(const RunInput& run);
  /// Adds what companions, such as GPU profilers and energy monitors, left beside the run's own files.
  void read_beside(const RunInput& run, Measurement& into);

  /// Where binaries and sources are looked for.
  SearchFolders& search_folders();
  /// Those that this rank has open.
  Binaries& binaries();
  void close_binaries() { binaries_.reset(); }

 private:
  const AnalysisOptions& options_;
  std::optional<SearchFolders> search_folders_;
  std::optional<Binaries> binaries_;
  std::vector<std::unique_ptr<Importer>> importers_;
};

}  // namespace headroom
