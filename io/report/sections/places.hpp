#pragma once

#include <array>
#include <map>
#include <string>

#include "analysis/loops/rows.hpp"
#include "analysis/mpi/rows.hpp"
#include "analysis/verdict/rows.hpp"
#include "io/report/sections/function_index.hpp"

namespace headroom::report {

/// The functions, loops, OpenMP regions and MPI call sites that have a page. Each lookup gives the id of that
/// page, which is empty if there is none.
class Places {
 public:
  Places(const Tables& tables, const RunSelection& runs);

  std::string function(const std::string& run, const std::string& name, const std::string& module = {}) const;
  std::string loop(std::uint64_t match) const;
  std::string region(const std::string& name) const;
  std::string site(const std::string& call, const std::string& function, const std::string& source) const;
  /// The loop or call site at "heat.c:12-20", or else the function around it.
  std::string at_source(const std::string& run, const std::string& source) const;
  /// Of a function's name, a source, a call site's label, or a name and a source as in "solve, heat.c:12".
  std::string named_by(const std::string& run, const std::string& words) const;
  /// Where an entry of the verdict leads: to its place, or else to the page of its subject.
  std::string target_of(const VerdictRow& entry) const;

  /// Sentences in which the sources, and the names that are no English words, link to their pages.
  Text linked(const std::string& run, const std::string& sentences) const;
  /// Links the names from users' code that have no link yet.
  void link_names(const std::string& run, std::vector<Block>& blocks) const;

  /// Those of a notable source loop, the hottest first.
  const std::vector<LoopRow>& machine_loops(const MatchedLoopRow& loop) const;
  /// Those that the reader can choose.
  const std::vector<RunRow>& runs() const { return choosable_; }
  const Functions& functions() const { return functions_; }
  /// Of the loops, regions and call sites.
  const std::vector<Page>& pages() const { return pages_; }

 private:
  struct FunctionLines {
    std::int64_t first_line, last_line;
    std::string page;
  };
  struct OfRun {
    std::map<std::string, std::string> page_of_text;  ///< sources and labels
    std::map<std::string, std::vector<FunctionLines>> functions_of_file;
    std::map<std::uint64_t, std::vector<LoopRow>> machine_loops;  ///< by match
  };

  void add_loops(const Tables& tables, const RunRow& run);
  void add_regions(const Tables& tables, const RunRow& run);
  void add_sites(const Tables& tables, const RunRow& run);
  void add_function_lines(const Tables& tables, const RunRow& run);
  void link_name(const std::string& run, Text& text) const;

  std::vector<RunRow> choosable_;
  Functions functions_;
  std::vector<Page> pages_;
  std::set<std::uint64_t> loops_;
  std::map<std::string, std::string> regions_;
  std::map<std::array<std::string, 3>, std::string> sites_;
  std::map<std::string, OfRun> runs_;
};

/// Its source lines, or else its address.
std::string loop_name(const MatchedLoopRow& loop);
/// The loops of a run that are worth listing, the hottest first.
std::vector<MatchedLoopRow> notable_loops(const Tables& tables, const std::string& run);

}  // namespace headroom::report
