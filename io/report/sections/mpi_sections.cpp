#include <fmt/core.h>

#include <algorithm>

#include "analysis/model/mpi_summary.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/source_listing.hpp"

namespace headroom::report {
namespace {

Grid calls_grid(const ShownRun& shown) {
  const Line header{
      {"Call"},
      heading("Time (%)", "Of the run."),
      heading("Calls", "Of all ranks."),
      heading("Mean rank (s)"),
      heading("Ideal network (s)",
              "What a rank would still wait there for others. Waiting can move to a later call."),
      heading("Most rank (s)"),
      heading("Slowest rank"),
      heading("Called most from", "By time.", false)};
  return shown.grid("By function", shown.rows<MpiCallRow>(), header, [&](const MpiCallRow& row) -> Line {
    return {shown.function(row.call),
            share(row.time_pct),
            number(as_real(row.calls), 0),
            seconds_cell(row.mean_s),
            seconds_cell(row.ideal_wait_s),
            seconds_cell(row.longest_s),
            number(as_real(row.longest_rank), 0),
            code_name(row.caller)};
  });
}

Picture matrix_picture(const Tables& tables, const RunRow& run) {
  const std::vector<MpiPairRow> pairs = tables.rows<MpiPairRow>(run.run);
  std::int64_t ranks = run.ranks.value_or(1);
  for (const MpiPairRow& pair : pairs) ranks = std::max({ranks, pair.sender + 1, pair.receiver + 1});
  const RankBins bins(ranks, 256);
  Picture picture{.row_labels = bins.labels(), .column_labels = bins.labels()};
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
  Chart chart{.title = "Message sizes",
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

Grid wait_states_grid(const ShownRun& shown, const std::vector<WaitStateRow>& waits) {
  const Line header{{"Call site"},
                    {"In"},
                    {"Line"},
                    {"Kind"},
                    heading("Time (s)", "Summed over ranks."),
                    heading("Ranks", "That wait here."),
                    heading("Most rank (s)"),
                    heading("Slowest rank", "That waits longest.")};
  return shown.grid("Where ranks wait", waits, header, [&](const WaitStateRow& wait) -> Line {
    const MetricDefinition* kind = find_metric(wait.kind + "_s");
    const std::string page = shown.places.site(wait.call, wait.function, wait.source);
    return {
        code_name(wait.call, page),
        shown.function(wait.function),
        {.text = wait.source, .link = page},
        kind ? Text{std::string(kind->label), Style::plain, std::string(kind->definition)} : Text{wait.kind},
        seconds_cell(wait.wait_s),
        number(as_real(wait.ranks), 0),
        seconds_cell(wait.longest_s),
        number(as_real(wait.longest_rank), 0)};
  });
}

Grid critical_path_grid(const ShownRun& shown) {
  return shown.grid("The critical path", shown.rows<CriticalPathRow>(),
                    {{"Function"},
                     heading("Time (s)", "Its own."),
                     heading("Share (%)", "Of the path."),
                     heading("Most on rank")},
                    [&](const CriticalPathRow& row) -> Line {
                      return {shown.function(row.function), seconds_cell(row.self_s), share(row.self_pct),
                              number(as_real(row.worst_rank), 0)};
                    });
}

}  // namespace

Grid sites_grid(const ShownRun& shown, const std::vector<MpiSiteRow>& sites) {
  const Line header{{"Call site"},
                    {"In"},
                    {"Line"},
                    heading("Calls", "Of all ranks."),
                    heading("Time (s)", "Summed over ranks."),
                    heading("Waiting (%)", "The share of that in which another rank was late."),
                    heading("Mean rank (s)"),
                    heading("Most rank (s)"),
                    heading("Slowest rank"),
                    heading("Bytes a call", "That it sends.")};
  return shown.grid("MPI call sites", sites, header, [&](const MpiSiteRow& site) -> Line {
    const double bytes = as_real(site.sent_bytes);
    const std::string page = shown.places.site(site.call, site.function, site.source);
    return {code_name(site.call, page),
            shown.function(site.function),
            {.text = site.source, .link = page},
            number(as_real(site.calls), 0),
            seconds_cell(site.time_s),
            share(100 * site.wait_s / site.time_s),
            seconds_cell(site.mean_s),
            seconds_cell(site.longest_s),
            number(as_real(site.longest_rank), 0),
            number(bytes > 0 ? bytes / as_real(site.calls) : absent, 0)};
  });
}

Grid delays_grid(const ShownRun& shown, const std::vector<DelayRow>& delays) {
  const Line header{
      {"Function"},
      heading("Cost (s)", "The waiting that it causes, summed over ranks."),
      heading("Passed on (%)", "The share of that which reaches ranks through the waiting of others."),
      heading("Worst rank", "On which it costs most."),
      heading("Its share (%)", "Of the cost."),
      {"Others wait in"}};
  return shown.grid("What makes others wait", delays, header, [&](const DelayRow& delay) -> Line {
    return {shown.function(delay.function),
            seconds_cell(delay.cost_s),
            number(100 * delay.long_s / delay.cost_s, 0),
            number(as_real(delay.worst_rank), 0),
            share(delay.worst_rank_pct),
            code_name(delay.waiting_site, shown.places.at_source(shown.run.run, delay.waiting_site))};
  });
}

Section mpi_calls_section(const ShownRun& shown) {
  return {"mpi", "MPI calls", {calls_grid(shown), sites_grid(shown, shown.rows<MpiSiteRow>())}};
}

Section mpi_waits_section(const ShownRun& shown) {
  const std::vector<WaitStateRow> waits = shown.rows<WaitStateRow>();
  if (waits.empty()) return {};
  std::string about =
      "A rank waits when another enters its call late. That waiting is charged to the code that made the "
      "other late.";
  if (const double pct = shown.metric("mpi_analysed_pct"); pct < 99.95)
    about += fmt::format(" These figures rest on the events of {:.3g}% of the time in MPI.", pct);
  return {
      "mpi-waits",
      "Why ranks wait",
      {remark(about), delays_grid(shown, shown.rows<DelayRow>()),
       Charts{{rank_chart("Waiting by rank", shown.rows<MpiRankRow>(),
                          {{"waits", &MpiRankRow::wait_s}, {"makes others wait", &MpiRankRow::delay_s}})}},
       wait_states_grid(shown, waits), critical_path_grid(shown)}};
}

Section messages_section(const ShownRun& shown) {
  if (shown.tables.count<MpiPairRow>(shown.run.run) == 0) return {};
  return {"messages",
          "Messages",
          {remark("These are the bytes of point-to-point messages, from the rank of the row to the rank of "
                  "the column."),
           Pictures{.pictures = {matrix_picture(shown.tables, shown.run)},
                    .blank_name = "no messages",
                    .unit = "bytes"},
           Charts{{sizes_chart(shown.tables, shown.run)}}}};
}

std::vector<Section> site_pages(const ShownRun& shown) {
  std::map<std::string, std::vector<WaitStateRow>> waits;
  for (const WaitStateRow& row : shown.rows<WaitStateRow>())
    waits[shown.places.site(row.call, row.function, row.source)].push_back(row);
  const std::vector<DelayRow> delays = shown.rows<DelayRow>();
  Listings listings(shown, 0.1);
  std::vector<Section> sections;
  for (const MpiSiteRow& site : shown.rows<MpiSiteRow>()) {
    const std::string page = shown.places.site(site.call, site.function, site.source);
    if (page.empty()) continue;
    Grid figures = sites_grid(shown, {site});
    figures.title.clear();
    figures.is_sortable = false;
    const std::string label = MpiSite{site.call, site.function, site.source}.label();
    add_to_page(page,
                {{"figures", "", {std::move(figures)}},
                 listings.source_around(site.source, 6),
                 {"waits",
                  "Waiting here",
                  {wait_states_grid(shown, waits[page]),
                   delays_grid(shown.with_room(10), where(delays, &DelayRow::waiting_site, label))}},
                 surroundings_section(shown, site.function)},
                sections);
  }
  return sections;
}

std::vector<Section> sites_by_run(const Tables& tables, const Places& places) {
  std::map<std::string, std::vector<TimeInRun>> of_page;
  for (const RunRow& run : places.runs()) {
    for (const MpiSiteRow& row : tables.rows<MpiSiteRow>(run.run)) {
      of_page[places.site(row.call, row.function, row.source)].push_back(
          {run, row.time_s, {seconds_cell(row.mean_s), number(as_real(row.calls), 0)}});
    }
  }
  return by_run_sections(
      of_page, {heading("Time (s)", "Summed over ranks."), heading("Mean rank (s)"), heading("Calls")});
}

}  // namespace headroom::report
