#pragma once

#include <string>
#include <vector>

#include "pipeline/parallel/share_work.hpp"
#include "stages/stages.hpp"

namespace headroom {

/// The tables of all runs. The root has them all but the rows of those that list instructions and source
/// lines. These are most of the bytes and no comparison needs them, so they stay with each run's owner until
/// they are written. The constructor and render() are collective.
class Results {
 public:
  /// Teams of ranks analyse the runs, each with the driver that its format needs. The root also gets the
  /// privacy of what any rank has read.
  Results(const Ranks& ranks, const std::vector<RunInput>& inputs, Importers& importers,
          const AnalysisOptions& options);

  /// On the root.
  Tables& tables() { return tables_; }

  struct Files {
    std::string store;
    std::string report;
  };
  /// Gives the root the bytes of both. A second rank renders the report while the root makes the store.
  Files render();

 private:
  /// The root gets `part_of` every run, joined in order. It takes them one by one.
  Tables gather(const std::function<Tables(std::size_t run, Tables& owned)>& part_of);
  Tables gather_column(const std::string& table, const std::string& column);

  const Ranks& ranks_;
  OwnedTables owned_;
  std::map<std::size_t, int> owners_;  ///< on the root
  Tables tables_;
};

}  // namespace headroom
