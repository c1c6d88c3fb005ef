#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <ranges>

#include "analysis/mpi/rows.hpp"
#include "analysis/runs/metrics.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/shown_runs.hpp"

namespace headroom::report {
namespace {

constexpr std::size_t most_mpi_rows = 20;

void note_rest(std::size_t count, std::string_view table, Grid& grid) {
  if (count > grid.rows.size())
    grid.rows.push_back({{fmt::format("These are the longest {} of {}; 'headroom show STORE {}' lists all.",
                                      grid.rows.size(), count, table),
                          Style::muted}});
}

/// The first of the rows, which come longest first, as far as they reach a thousandth of the longest.
template <class Row>
Grid longest_rows(const std::vector<Row>& rows, double Row::* time, Line header, auto line_of) {
  Grid grid{.header = std::move(header)};
  for (const Row& row : rows | std::views::take(most_mpi_rows)) {
    if (!(row.*time < 1e-3 * rows.front().*time)) grid.rows.push_back(line_of(row));
  }
  note_rest(rows.size(), Row::schema.name, grid);
  return grid;
}

/// A fold for each run, of which the last is open; one run needs none.
void add_by_run(const std::vector<RunRow>& runs, Section& section, auto blocks_of) {
  for (const RunRow& run : runs) {
    std::vector<Block> blocks = blocks_of(run);
    if (runs.size() == 1) {
      std::ranges::move(blocks, std::back_inserter(section.blocks));
    } else {
      section.blocks.emplace_back(Fold{section.id + "-" + run.run,
                                       {{run_label(run), Style::strong}},
                                       std::move(blocks),
                                       &run == &runs.back()});
    }
  }
}

Grid calls_grid(const Tables& tables, const std::vector<RunRow>& runs) {
  struct Call {
    std::string name;
    std::vector<std::optional<MpiCallRow>> by_run;
    double largest_pct = 0;
  };
  std::map<std::string, Call> by_name;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    for (const MpiCallRow& row : tables.rows<MpiCallRow>(runs[index].run)) {
      Call& call = by_name[row.call];
      call.name = row.call;
      call.by_run.resize(runs.size());
      call.by_run[index] = row;
      call.largest_pct = std::fmax(call.largest_pct, row.time_pct);
    }
  }
  std::vector<Call> calls;
  calls.reserve(by_name.size());
  for (auto& [name, call] : by_name) calls.push_back(std::move(call));
  std::ranges::stable_sort(calls, std::greater{}, &Call::largest_pct);

  Grid grid{
      .column_groups = {{"", 1}, {"Time (% of the run)", runs.size()}, {"In " + run_label(runs.back()), 5}},
      .header = {{"Call"}},
      .is_sortable = true};
  std::ranges::transform(runs, std::back_inserter(grid.header), run_heading);
  grid.header.insert(
      grid.header.end(),
      {heading("Calls", "Of all ranks."), heading("Mean (s)", "A rank's time in the call, on average."),
       heading("Ideal network (s)",
               "What a rank would still wait there for others. Waiting can move to a later call."),
       heading("Longest (s)", "Of the rank that is in the call longest. Hover over a cell for that rank."),
       heading("Called most from", "By time.", false)});
  for (const Call& call : calls) {
    Line& line = grid.rows.emplace_back(Line{code_name(call.name)});
    for (const std::optional<MpiCallRow>& row : call.by_run)
      line.push_back(number(row ? row->time_pct : absent, 2));
    const std::optional<MpiCallRow>& last = call.by_run.back();
    line.push_back(number(last ? as_real(last->calls) : absent, 0));
    for (const auto column : {&MpiCallRow::mean_s, &MpiCallRow::ideal_wait_s, &MpiCallRow::longest_s})
      line.push_back(number(last ? (*last).*column : absent, 4));
    if (last && last->longest_rank) line.back().hint = fmt::format("rank {}", as_real(last->longest_rank));
    line.push_back(code_name(last ? last->caller : ""));
  }
  return grid;
}

Grid sites_grid(const std::vector<MpiSiteRow>& sites) {
  return longest_rows(sites, &MpiSiteRow::time_s,
                      {{"Call site"},
                       {"In"},
                       {"Line"},
                       heading("Calls", "Of all ranks."),
                       heading("Time (s)", "Summed over ranks."),
                       heading("Waiting (%)", "The share of that in which another rank was late."),
                       heading("Bytes a call", "That it sends.")},
                      [](const MpiSiteRow& site) {
                        const double bytes = as_real(site.sent_bytes);
                        return Line{code_name(site.call),
                                    code_name(site.function),
                                    code_name(site.source),
                                    number(as_real(site.calls), 0),
                                    number(site.time_s, 4),
                                    share(100 * site.wait_s / site.time_s),
                                    number(bytes > 0 ? bytes / as_real(site.calls) : absent, 0)};
                      });
}

/// Neighbouring ranks that share a row of a picture, or a bar.
struct RankBins {
  RankBins(std::int64_t ranks, std::int64_t most_bins) : ranks(ranks), width((ranks - 1) / most_bins + 1) {}

  std::size_t of(std::int64_t rank) const { return static_cast<std::size_t>(rank / width); }
  Texts labels() const {
    Texts texts;
    for (std::int64_t first = 0; first < ranks; first += width)
      texts.push_back(width == 1 ? std::to_string(first)
                                 : fmt::format("{}-{}", first, std::min(first + width, ranks) - 1));
    return texts;
  }

  std::int64_t ranks, width;
};

Picture matrix_picture(const Tables& tables, const RunRow& run) {
  const std::vector<MpiPairRow> pairs = tables.rows<MpiPairRow>(run.run);
  std::int64_t ranks = run.ranks.value_or(1);
  for (const MpiPairRow& pair : pairs) ranks = std::max({ranks, pair.sender + 1, pair.receiver + 1});
  const RankBins bins(ranks, 128);
  Picture picture{.title = run_label(run), .row_labels = bins.labels(), .column_labels = bins.labels()};
  picture.rows.assign(picture.row_labels.size(), Reals(picture.row_labels.size(), absent));
  for (const MpiPairRow& pair : pairs) {
    if (pair.sender < 0 || pair.receiver < 0) continue;
    double& bytes = picture.rows[bins.of(pair.sender)][bins.of(pair.receiver)];
    bytes = or_zero(bytes) + as_real(pair.bytes);
  }
  if (bins.width > 1) picture.caption = fmt::format("A row or column sums {} ranks.", bins.width);
  return picture;
}

Chart sizes_chart(const Tables& tables, const RunRow& run) {
  Chart chart{.title = "Message sizes in " + run_label(run),
              .x_title = "size (bytes, from)",
              .y_title = "% of all",
              .series = {{"messages", Mark::bars, 0}, {"bytes", Mark::bars, 1}}};
  for (const MessageSizeRow& size : tables.rows<MessageSizeRow>(run.run)) {
    chart.labels.push_back(brief_number(as_real(size.least_bytes)));
    chart.series[0].values.push_back(100 * as_real(size.messages) /
                                     metric_value(tables, run.run, "messages"));
    chart.series[1].values.push_back(100 * as_real(size.bytes) /
                                     metric_value(tables, run.run, "message_bytes"));
  }
  return chart;
}

Grid delays_grid(const std::vector<DelayRow>& delays) {
  return longest_rows(
      delays, &DelayRow::cost_s,
      {{"What makes others wait"},
       heading("Cost (s)", "The waiting that it causes, summed over ranks."),
       heading("Passed on (%)", "The share of that which reaches ranks through the waiting of others."),
       heading("Worst rank", "On which it costs most."),
       heading("Its share (%)", "Of the cost."),
       {"Others wait in"}},
      [](const DelayRow& delay) {
        return Line{code_name(delay.function),
                    number(delay.cost_s, 4),
                    number(100 * delay.long_s / delay.cost_s, 0),
                    number(as_real(delay.worst_rank), 0),
                    share(delay.worst_rank_pct),
                    code_name(delay.waiting_site)};
      });
}

Grid wait_states_grid(const std::vector<WaitStateRow>& waits) {
  return longest_rows(waits, &WaitStateRow::wait_s,
                      {{"Where ranks wait"},
                       {"In"},
                       {"Line"},
                       {"Kind"},
                       heading("Time (s)", "Summed over ranks."),
                       heading("Ranks", "That wait here."),
                       heading("Longest (s)", "Hover over a cell for that rank.")},
                      [](const WaitStateRow& wait) {
                        const MetricDefinition* kind = find_metric(wait.kind + "_s");
                        Line line{
                            code_name(wait.call),
                            code_name(wait.function),
                            code_name(wait.source),
                            kind ? Text{std::string(kind->label), Style::plain, std::string(kind->definition)}
                                 : Text{wait.kind},
                            number(wait.wait_s, 4),
                            number(as_real(wait.ranks), 0),
                            number(wait.longest_s, 4)};
                        line.back().hint = fmt::format("rank {}", wait.longest_rank);
                        return line;
                      });
}

Grid critical_path_grid(const std::vector<CriticalPathRow>& path) {
  return longest_rows(path, &CriticalPathRow::self_s,
                      {{"On the critical path"},
                       heading("Time (s)", "Its own."),
                       heading("Share (%)", "Of the path."),
                       heading("Most on rank")},
                      [](const CriticalPathRow& row) {
                        return Line{code_name(row.function), number(row.self_s, 4), share(row.self_pct),
                                    number(as_real(row.worst_rank), 0)};
                      });
}

/// A bar has the most of its ranks, so that one slow rank among thousands still shows.
Chart waiting_by_rank(const std::vector<MpiRankRow>& ranks) {
  const RankBins bins(std::max<std::int64_t>(ranks.back().rank, 0) + 1, 32);
  Chart chart{.title = "Waiting by rank",
              .x_title = bins.width > 1 ? "ranks (the most of each group)" : "rank",
              .y_title = "seconds",
              .labels = bins.labels()};
  for (const auto& [name, column] :
       {std::pair("waits", &MpiRankRow::wait_s), std::pair("makes others wait", &MpiRankRow::delay_s)}) {
    Reals values(chart.labels.size(), absent);
    for (const MpiRankRow& rank : ranks) {
      if (rank.rank >= 0 && rank.rank < bins.ranks)
        values[bins.of(rank.rank)] = std::fmax(values[bins.of(rank.rank)], rank.*column);
    }
    chart.series.push_back({name, Mark::bars, chart.series.size(), std::move(values)});
  }
  return chart;
}

std::vector<Block> waits_of_run(const Tables& tables, const RunRow& run) {
  std::vector<Block> blocks;
  if (const double pct = metric_value(tables, run.run, "mpi_analysed_pct"); pct < 99.95)
    blocks.emplace_back(
        remark(fmt::format("These figures rest on the events of {:.3g}% of the time in MPI.", pct)));
  if (const auto delays = tables.rows<DelayRow>(run.run); !delays.empty()) {
    blocks.emplace_back(delays_grid(delays));
    if (const auto ranks = tables.rows<MpiRankRow>(run.run); !ranks.empty())
      blocks.emplace_back(Charts{{waiting_by_rank(ranks)}});
  }
  blocks.emplace_back(wait_states_grid(tables.rows<WaitStateRow>(run.run)));
  if (const auto path = tables.rows<CriticalPathRow>(run.run); !path.empty())
    blocks.emplace_back(critical_path_grid(path));
  return blocks;
}

}  // namespace

Section mpi_calls_section(const Tables& tables) {
  Section section{"mpi", "MPI calls"};
  const std::vector<RunRow> runs = shown_runs<MpiCallRow>(tables, most_runs_in_charts);
  if (runs.empty()) return section;
  section.blocks = {calls_grid(tables, runs)};
  std::vector<RunRow> with_sites = shown_runs<MpiSiteRow>(tables, most_runs_in_charts);
  std::erase_if(with_sites, [&](const RunRow& run) {
    return tables.first<MpiSiteRow>(run.run).value().function.empty();
  });
  add_by_run(with_sites, section, [&](const RunRow& run) {
    return std::vector<Block>{sites_grid(tables.rows<MpiSiteRow>(run.run))};
  });
  return section;
}

Section mpi_waits_section(const Tables& tables) {
  Section section{"mpi-waits", "Why ranks wait"};
  const std::vector<RunRow> runs = shown_runs<WaitStateRow>(tables, most_runs_in_charts);
  if (runs.empty()) return section;
  section.blocks = {
      remark("A rank waits when another enters its call late. That waiting is charged to the code that made "
             "the other late.")};
  add_by_run(runs, section, [&](const RunRow& run) { return waits_of_run(tables, run); });
  return section;
}

Section messages_section(const Tables& tables) {
  Section section{"messages", "Messages"};
  Pictures matrices{.blank_name = "no messages", .unit = "bytes"};
  Charts sizes;
  for (const RunRow& run : shown_runs<MpiPairRow>(tables, most_runs_in_charts)) {
    matrices.pictures.push_back(matrix_picture(tables, run));
    sizes.charts.push_back(sizes_chart(tables, run));
  }
  if (sizes.charts.empty()) return section;
  section.blocks = {
      remark("The bytes of point-to-point messages, from the rank of the row to the rank of the column."),
      matrices, sizes};
  return section;
}

}  // namespace headroom::report
