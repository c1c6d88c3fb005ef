#include "io/report/sections/results_document.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <variant>

#include "analysis/base/text.hpp"
#include "io/report/render/escape.hpp"
#include "io/report/render/fit_blocks.hpp"
#include "io/report/sections/sections.hpp"

namespace headroom::report {
namespace {

/// A section about all runs, of which it shows at most `most_runs`.
struct OfAllRuns {
  std::variant<Section (*)(const Tables&), Section (*)(const Tables&, const Places&)> make;
  std::size_t most_runs = SIZE_MAX;
};
using OfChosenRun = Section (*)(const ShownRun&);

struct Tab {
  const char *id, *view, *title;
  const char* needs;  ///< what the input must have for it
  std::vector<std::variant<OfAllRuns, OfChosenRun>> sections;
  bool is_detail = false;
};

/// In the order of the navigation. A section gives no blocks if the store has nothing for it.
std::vector<Tab> all_tabs() {
  constexpr std::size_t tables = most_runs_in_tables;
  constexpr std::size_t charts = most_runs_in_charts;
  // clang-format off
  return {
      {"summary", "Summary", "Summary", "",
       {OfAllRuns{warnings_section}, OfAllRuns{flags_section}, limit_section, OfAllRuns{wall_time_section, tables},
        OfAllRuns{scaling_curve_section, tables}, OfAllRuns{verdict_section}, hottest_functions_section}},
      {"functions", "Code", "Functions", "samples, or instrumented functions", {functions_section}},
      {"loops", "Code", "Loops", "samples, and the program's machine code", {loops_section}},
      {"call-tree", "Code", "Call tree", "call stacks", {top_down_section}, true},
      {"callers", "Code", "Callers", "call stacks", {bottom_up_section}, true},
      {"time", "Code", "Time by kind", "samples, or a profile", {time_kinds_section}},
      {"potential", "Code", "Loop potential", "loops that were modelled",
       {roofline_section, OfAllRuns{speedup_curves_section, charts}, OfAllRuns{loop_profiles_section, charts}}, true},
      {"counters", "Code", "Counters", "a profile with counters by function", {counters_section}, true},
      {"compilation", "Code", "Compilation", "the compiler's options, as in debug information",
       {compile_options_section}},
      {"efficiency", "Parallel", "Efficiency", "the useful time of several threads or ranks",
       {OfAllRuns{efficiency_section, tables}}},
      {"mpi-waits", "Parallel", "Why ranks wait", "the times of single MPI calls", {mpi_waits_section}},
      {"mpi", "Parallel", "MPI calls", "timed MPI calls", {mpi_calls_section}},
      {"messages", "Parallel", "Messages", "point-to-point messages", {messages_section}, true},
      {"openmp", "Parallel", "OpenMP", "OpenMP regions", {openmp_section, OfAllRuns{openmp_totals_section, tables}}},
      {"threads", "Parallel", "Threads", "the time of each thread", {threads_section, waits_section}, true},
      {"tasks", "Parallel", "Tasks", "a trace of ovni", {OfAllRuns{tasks_section, charts}}},
      {"timeline", "Timeline", "Threads over time", "samples or events with their times",
       {timeline_section, marks_section}, true},
      {"views", "Timeline", "Trace views", "a trace for Paraver", {OfAllRuns{views_section, charts}}},
      {"files", "Resources", "Memory and files", "a recording by headroom", {memory_section, files_section}, true},
      {"gpu", "Resources", "GPUs", "a trace of GPU work", {gpu_section}},
      {"energy", "Resources", "Energy", "the accounts of EAR", {OfAllRuns{energy_section, charts}}},
      {"scaling", "Compare", "Scaling", "several runs with their ranks and threads",
       {OfAllRuns{scaling_section, tables}, lost_time_section}},
      {"predictions", "Compare", "At larger scale", "runs at several thread counts", {OfAllRuns{prediction_section}}},
      {"changes", "Compare", "Changes from r0", "two whole runs with times by function", {differences_section}},
      {"side-by-side", "Compare", "Side by side", "several runs with times by function or call",
       {OfAllRuns{side_by_side_section, tables}}},
      {"metrics", "Details", "Metrics", "", {OfAllRuns{metrics_section, tables}}},
      {"runs", "Details", "Runs and machines", "", {OfAllRuns{runs_section}, OfAllRuns{summaries_section, tables}}},
      {"notes", "Details", "Notes", "", {OfAllRuns{notes_section}}}};
  // clang-format on
}

std::string title_of(const Tables& tables) {
  if (std::string name = summary_value(tables, "r0", "experiment_name"); !name.empty()) return name;
  const std::string command = summary_value(tables, "r0", "application");
  const std::string program =
      command.empty() ? summary_value(tables, "r0", "program") : command.substr(0, command.find(' '));
  if (!program.empty()) return base_name(program);
  const std::vector<RunRow> runs = tables.rows<RunRow>();
  if (runs.empty()) return "Performance report";
  const std::string& first = runs.front().name;
  const std::string& last = runs.back().name;
  return first == last ? first : fmt::format("{} {} {}", first, runs.size() == 2 ? "and" : "to", last);
}

class ReportBuilder {
 public:
  ReportBuilder(const Tables& stored, const Texts& wanted)
      : selection_(stored, wanted),
        tables_(shown_tables(stored, selection_)),
        places_(tables_, selection_),
        document_(titled_document(tables_)) {
    const std::size_t most_rows =
        std::clamp<std::size_t>(600 / std::max<std::size_t>(selection_.choosable.size(), 1), 25, 300);
    for (const RunRow& run : selection_.choosable) {
      runs_.push_back({tables_, places_, run, most_rows, selection_.detailed.size()});
      document_.runs.push_back({run.run, run_label(run), selection_.detailed.contains(run.run)});
    }
    document_.first_run = selection_.first;
  }

  Document build() && {
    for (Section& advice : advice_sections(tables_, places_)) add(std::move(advice));
    const std::vector<Tab> tabs = all_tabs();
    for (const Tab& tab : tabs) add_tab(tab);
    bring_half_sections_together();
    add_place_pages();
    add_navigation(tabs);
    document_.functions = places_.functions().index();
    return std::move(document_);
  }

 private:
  void add(Section section) {
    fit_blocks(section.blocks);
    if (section.blocks.empty()) return;
    places_.link_names(section.run.empty() ? selection_.first : section.run, section.blocks);
    filled_pages_.insert(section.page);
    document_.sections.push_back(std::move(section));
  }

  Section section_of(const OfAllRuns& source) const {
    Section section = source.make.index() == 0 ? std::get<0>(source.make)(tables_)
                                               : std::get<1>(source.make)(tables_, places_);
    if (const std::size_t all = tables_.count<RunRow>(); all > source.most_runs && !section.blocks.empty()) {
      section.blocks.emplace_back(
          remark(fmt::format("Of the {} runs, at most {} are drawn here, evenly spaced. The store has all.",
                             all, source.most_runs)));
    }
    return section;
  }

  void add_tab(const Tab& tab) {
    for (const auto& source : tab.sections) {
      if (const auto* shared = std::get_if<OfAllRuns>(&source)) {
        Section section = section_of(*shared);
        section.page = tab.id;
        add(std::move(section));
        continue;
      }
      for (const ShownRun& shown : runs_) {
        if (tab.is_detail && !selection_.detailed.contains(shown.run.run)) continue;
        Section section = std::get<OfChosenRun>(source)(shown);
        section.page = tab.id;
        section.run = shown.run.run;
        add(std::move(section));
      }
    }
  }

  /// Without a scaling curve, the hottest functions take its place beside the wall time.
  void bring_half_sections_together() {
    std::vector<Section>& sections = document_.sections;
    if (std::ranges::count(sections, "curve", &Section::id) > 0) return;
    std::stable_partition(std::ranges::find(sections, "verdict", &Section::id), sections.end(),
                          [](const Section& section) { return section.is_half; });
  }

  void add_place_pages() {
    for (const ShownRun& shown : runs_) {
      if (!selection_.detailed.contains(shown.run.run)) continue;
      for (const auto pages_of : {function_pages, loop_pages, region_pages, site_pages}) {
        for (Section& section : pages_of(shown)) {
          section.run = shown.run.run;
          add(std::move(section));
        }
      }
    }
    if (runs_.size() < 2) return;
    for (const auto by_run : {loops_by_run, regions_by_run, sites_by_run}) {
      for (Section& section : by_run(tables_, places_)) add(std::move(section));
    }
  }

  /// A tab without data is left out, and the notes say what it needs.
  void add_navigation(const std::vector<Tab>& tabs) {
    Grid missing{.header = {{"Page"}, {"It needs"}}};
    for (const Tab& tab : tabs) {
      if (!filled_pages_.contains(tab.id) && *tab.needs != '\0')
        missing.rows.push_back({{fmt::format("{}: {}", tab.view, tab.title)}, {tab.needs}});
    }
    if (filled_pages_.contains("functions") && tables_.count<SourceRow>() == 0) {
      missing.rows.push_back(
          {{"The source on the pages of functions and loops"},
           {"a recording of a program with debug information, and its source files; --search finds "
            "them, and --no-source leaves them out"}});
    }
    add({"left-out",
         "Not in this report",
         {remark("The input has no data for these pages."), missing},
         "notes"});
    for (const Tab& tab : tabs) {
      if (filled_pages_.contains(tab.id))
        document_.pages.push_back(
            {.id = tab.id, .view = tab.view, .title = tab.title, .is_detail = tab.is_detail});
    }
    document_.pages.insert(document_.pages.end(), places_.pages().begin(), places_.pages().end());
  }

  RunSelection selection_;
  Tables tables_;
  Places places_;
  std::vector<ShownRun> runs_;
  Document document_;
  std::set<std::string> filled_pages_;
};

}  // namespace

Document titled_document(const Tables& tables) {
  const std::size_t runs = tables.at<RunRow>().size();
  Document document{shortened(title_of(tables), 120),
                    runs == 1 ? "One run" : fmt::format("{} runs, with r0 as the reference", runs)};
  for (const char* key : {"model_name", "timestamp"}) {
    if (const std::string value = summary_value(tables, "r0", key); !value.empty())
      document.subtitle += " · " + value;
  }
  if (const std::string function = summary_value(tables, "r0", "within"); !function.empty()) {
    document.subtitle += " · only the time within " + shortened(function, 80);
  } else if (metric_value(tables, "r0", "left_out_s") > 0) {
    document.subtitle += " · without paused time";
  }
  return document;
}

Document results_document(const Tables& tables, const Texts& wanted) {
  return ReportBuilder(tables, wanted).build();
}

Texts detail_tables() { return table_names<LineRow, InstructionRow, ListingRow, SourceRow>(); }

std::set<std::string> runs_in_detail(const Tables& tables) { return RunSelection(tables, {}).detailed; }

}  // namespace headroom::report
