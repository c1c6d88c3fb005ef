#pragma once

#include <string>

#include "analysis/calls/rows.hpp"
#include "analysis/threads/rows.hpp"
#include "io/report/sections/shown_run.hpp"

// The sections of a store's report; results_document.cpp puts them on their pages. One that takes the tables
// is about all runs, and one that takes a ShownRun is about the run that the reader has chosen. A section
// chooses rows and lays them out. A figure that is in no column comes from a function beside its rows, in
// analysis/.

namespace headroom::report {

// The summary.

/// Diagnostics that put figures in doubt; they stand before any figure.
Section warnings_section(const Tables& tables);
/// What `try` measured: the flag sets, and the loops with each.
Section flags_section(const Tables& tables, const Places& places);
/// The sentence on what limits the run, and its main figures.
Section limit_section(const ShownRun& shown);
/// Each run's time by kind.
Section wall_time_section(const Tables& tables);
/// The speedup against the ideal, if the runs differ in their resources.
Section scaling_curve_section(const Tables& tables);
Section hottest_functions_section(const ShownRun& shown);
/// The things most worth doing.
Section verdict_section(const Tables& tables, const Places& places);
/// The entries of the verdict again, on the pages that they lead to.
std::vector<Section> advice_sections(const Tables& tables, const Places& places);
Card verdict_card(const VerdictRow& entry, const Places& places);

// Code.

Section functions_section(const ShownRun& shown);
/// What another tool counted besides time, by function.
Section counters_section(const ShownRun& shown);
Section loops_section(const ShownRun& shown);
/// A flame graph, and the tree from the outermost function inwards.
Section top_down_section(const ShownRun& shown);
/// Each function's time by its callers, and the heaviest stacks.
Section bottom_up_section(const ShownRun& shown);
/// The time by kind, and the functions that cause the kinds other than computing.
Section time_kinds_section(const ShownRun& shown);
Section roofline_section(const ShownRun& shown);
/// Cumulated speedup by the number of loops rewritten.
Section speedup_curves_section(const Tables& tables);
/// Histograms of the loops by coverage, paths and trips.
Section loop_profiles_section(const Tables& tables);
/// Flags and what they lack, by compile unit.
Section compile_options_section(const ShownRun& shown);

// Ranks and threads.

/// The POP factors as a tree, and where each run's time goes.
Section efficiency_section(const Tables& tables);
/// Delay costs, wait states and the critical path.
Section mpi_waits_section(const ShownRun& shown);
/// By function and by call site.
Section mpi_calls_section(const ShownRun& shown);
/// Who sends how much to whom, and the sizes of the messages.
Section messages_section(const ShownRun& shown);
/// Serial and region time, with the runs side by side.
Section openmp_totals_section(const Tables& tables);
/// The regions, their barriers, and the ranks.
Section openmp_section(const ShownRun& shown);
/// Work and waiting by thread, and how many CPUs did effective work for how long.
Section threads_section(const ShownRun& shown);
/// The stacks at which threads waited, and those that created threads and locks.
Section waits_section(const ShownRun& shown);
/// Idle and oversubscribed CPUs, and time by task type and by subsystem, with the runs side by side.
Section tasks_section(const Tables& tables);

// Time.

/// What each thread did over time.
Section timeline_section(const ShownRun& shown);
/// The tasks, frames and pauses that the program marks through the ITT API.
Section marks_section(const ShownRun& shown);
/// The timelines and heat maps of traces, with the runs of each view side by side.
Section views_section(const Tables& tables);

// Resources.

/// Resident memory over time and by rank.
Section memory_section(const ShownRun& shown);
/// File I/O by file and by stack.
Section files_section(const ShownRun& shown);
Section gpu_section(const ShownRun& shown);
/// The fastest and the most frugal run, energy to solution, EDP and GFlops/W by run, and power over time.
Section energy_section(const Tables& tables);

// Comparisons.

/// The configurations against ideal scaling.
Section scaling_section(const Tables& tables);
/// Where the run's configuration loses time.
Section lost_time_section(const ShownRun& shown);
/// The scaling models' predictions, and how well they would have predicted the runs themselves.
Section prediction_section(const Tables& tables);
/// What changed against r0, beyond sampling error.
Section differences_section(const ShownRun& shown);
/// Kinds of code, functions, loops and MPI calls, with a column for each run.
Section side_by_side_section(const Tables& tables, const Places& places);

// Details.

/// Every metric of every run.
Section metrics_section(const Tables& tables);
/// What r0..rN are.
Section runs_section(const Tables& tables);
/// Machine, program and settings of each run.
Section summaries_section(const Tables& tables);
/// Diagnostics that leave the figures standing.
Section notes_section(const Tables& tables);

// The pages of places. Each section names its page.

std::vector<Section> function_pages(const ShownRun& shown);
std::vector<Section> loop_pages(const ShownRun& shown);
std::vector<Section> region_pages(const ShownRun& shown);
std::vector<Section> site_pages(const ShownRun& shown);
std::vector<Section> loops_by_run(const Tables& tables, const Places& places);
std::vector<Section> regions_by_run(const Tables& tables, const Places& places);
std::vector<Section> sites_by_run(const Tables& tables, const Places& places);

inline void add_to_page(const std::string& page, std::vector<Section> more, std::vector<Section>& sections) {
  for (Section& section : more) {
    if (!section.blocks.empty()) sections.emplace_back(std::move(section)).page = page;
  }
}

/// The callers and the ranks of the function that holds a loop, region or call site.
inline Section surroundings_section(const ShownRun& shown, const std::string& name,
                                    const std::string& module = {}) {
  const std::optional<std::size_t> function = shown.places.functions().find(shown.run.run, name, module);
  if (!function) return {};
  return {"surroundings", "The function around it", {IndexPart{IndexPart::Kind::surroundings, *function}}};
}

// Tables that stand on a tab, and with some of their rows on the pages of places, so that the figures agree.

Grid loops_grid(const ShownRun& shown, std::string title, const std::vector<MatchedLoopRow>& loops);
Grid library_calls_grid(const ShownRun& shown, const std::vector<LibraryCallRow>& calls);
Grid wall_places_grid(const ShownRun& shown, const std::vector<WallPlaceRow>& places);
Grid sites_grid(const ShownRun& shown, const std::vector<MpiSiteRow>& sites);
Grid delays_grid(const ShownRun& shown, const std::vector<DelayRow>& delays);

}  // namespace headroom::report
