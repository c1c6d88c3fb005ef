#pragma once

#include <set>

#include "analysis/mpi/waiting.hpp"
#include "pipeline/parallel/collectives.hpp"
#include "pipeline/parallel/progress.hpp"

namespace headroom {

/// The ranks, as the analysis of events sees them.
class RankTeam final : public Team {
 public:
  RankTeam(const Ranks& ranks, std::string work) : ranks_(ranks), progress_(ranks, std::move(work)) {}

  int rank() const override { return ranks_.rank(); }
  int size() const override { return ranks_.size(); }
  void together(const std::function<void()>& work) const override { ranks_.together(work); }
  void report_progress(double fraction_done) const override { progress_.report(fraction_done); }

  /// Collective. Finishes `waiting`, and gives the root the summary of all.
  MpiSummary analyse(WaitingAnalysis& waiting, bool has_raw_clocks, WaitingOutcome& outcome) const {
    std::set<MpiSite> sites;
    for (const auto& [site, sums] : waiting.summary.sites) sites.insert(site);
    sites = merged_everywhere(ranks_, std::move(sites));
    waiting.analyse({sites.begin(), sites.end()}, has_raw_clocks, outcome);
    reduce(ranks_, waiting.summary);
    return std::move(waiting.summary);
  }

 private:
  std::vector<std::string> exchange(std::vector<std::string> outgoing) const override {
    return ranks_.exchange(std::move(outgoing));
  }
  void broadcast(std::string& bytes) const override { ranks_.broadcast(bytes); }

  const Ranks& ranks_;
  mutable Progress progress_;
};

}  // namespace headroom
