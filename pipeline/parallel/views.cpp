#include "pipeline/parallel/views.hpp"

#include "analysis/views/histogram.hpp"
#include "io/paraver/cfg.hpp"
#include "pipeline/parallel/collectives.hpp"
#include "pipeline/parallel/progress.hpp"

namespace headroom {

ViewConfig read_cfg(const Ranks& ranks, const std::string& path) {
  std::string text;
  ranks.on_root([&] { text = paraver::read_cfg_text(path); });
  ranks.broadcast(text);
  ViewConfig config;
  ranks.together([&] { config = paraver::parse_cfg(text, path); });
  return config;
}

views::ViewRows shared_rows(const Ranks& ranks, const views::ViewPlan& plan, const Trace& trace) {
  const auto exchange = [&ranks](std::vector<std::string> parcels) {
    return ranks.exchange(std::move(parcels));
  };
  return {plan, trace, {ranks.rank(), ranks.size(), exchange}};
}

HistogramTable evaluate_histogram(const Ranks& ranks, const views::ViewPlan& plan, const Trace& trace) {
  Progress measuring(ranks, plan.title() + ": finding its bins");
  views::ViewRows rows = shared_rows(ranks, plan, trace);
  const auto extremes = merged_everywhere(
      ranks, views::measure_rows(plan, trace, rows, [&](double done) { measuring.report(done); }));
  const views::HistogramBins bins = views::choose_bins(plan, trace, extremes);

  Progress counting(ranks, plan.title());
  auto counts = views::count_rows(plan, trace, bins, rows, [&](double done) { counting.report(done); });
  reduce(ranks, counts);
  HistogramTable table;
  ranks.on_root([&] { table = views::histogram_table(plan, trace, bins, std::move(counts)); });
  return table;
}

}  // namespace headroom
