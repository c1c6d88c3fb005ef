#pragma once

#include <set>
#include <string>

#include "io/report/render/document.hpp"

// The sections of a store's report; results_document.cpp puts them in order. A section chooses rows and lays
// them out. A figure that is in no column comes from a function beside its rows, in analysis/.

namespace headroom::report {

/// What another tool counted besides time, by function.
Section counters_section(const Tables& tables);
/// What changed against r0, beyond sampling error.
Section differences_section(const Tables& tables);
/// The POP factors as a tree, and where each run's time goes.
Section efficiency_section(const Tables& tables);
/// By function with the runs side by side, and by call site.
Section mpi_calls_section(const Tables& tables);
/// Delay costs, wait states and the critical path.
Section mpi_waits_section(const Tables& tables);
/// Who sends how much to whom, and the sizes of the messages.
Section messages_section(const Tables& tables);
/// The fastest and the most frugal run, energy to solution, EDP and GFlops/W by run, and power over time.
Section energy_section(const Tables& tables);
/// What `try` measured: the flag sets, and the loops with each.
Section flags_section(const Tables& tables);
/// Flags and what they lack, by compile unit.
Section compile_options_section(const Tables& tables);
/// Machine, program and settings of each run.
Section summaries_section(const Tables& tables);
/// The source lines and instructions of the hottest functions.
Section function_details_section(const Tables& tables);
std::set<std::string> runs_of_detailed_functions(const Tables& tables);
Section gpu_section(const Tables& tables);
/// The work, messages and memory of a rank that grow with the number of ranks.
Section growth_section(const Tables& tables);
/// Time by kind of code.
Section categories_section(const Tables& tables);
/// The hottest functions, side by side.
Section functions_section(const Tables& tables);
/// How the hottest functions are shared among the ranks, in the runs that have several.
Section rank_balance_section(const Tables& tables);
/// Work and waiting by thread.
Section threads_section(const Tables& tables);
/// Cumulated speedup by the number of loops rewritten.
Section speedup_curves_section(const Tables& tables);
/// Histograms of the loops by coverage, paths and trips.
Section loop_profiles_section(const Tables& tables);
/// The hottest source loops, side by side.
Section loops_section(const Tables& tables);
/// For each of them its machine loops, source and instructions.
Section loop_details_section(const Tables& tables);
std::set<std::string> runs_of_detailed_loops(const Tables& tables);
/// Serial and region time, the regions with the most to gain, their histograms and barriers, and the ranks.
Section openmp_section(const Tables& tables);
/// Diagnostics that put figures in doubt; they stand before any figure.
Section warnings_section(const Tables& tables);
/// The mean working thread's time by kind, with the runs side by side, and the functions that cause it.
Section wall_time_section(const Tables& tables);
/// The things most worth doing.
Section verdict_section(const Tables& tables);
/// What r0..rN are.
Section runs_section(const Tables& tables);
/// Every metric of every run.
Section metrics_section(const Tables& tables);
/// Diagnostics that leave the figures standing.
Section notes_section(const Tables& tables);
/// The scaling models' predictions, and how well they would have predicted the runs themselves.
Section prediction_section(const Tables& tables);
/// The stacks at which threads waited, and those that created threads and locks.
Section waits_section(const Tables& tables);
/// The tasks, frames and pauses that the program marks through the ITT API.
Section marks_section(const Tables& tables);
/// File I/O by file and by stack, and resident memory over time and by rank.
Section resources_section(const Tables& tables);
Section roofline_section(const Tables& tables);
/// The configurations against ideal scaling, and where each loses time.
Section scaling_section(const Tables& tables);
/// For each run a flame graph, the two call trees, callers and callees, and the heaviest stacks.
Section stacks_section(const Tables& tables);
/// Idle and oversubscribed CPUs, and time by task type and by subsystem, with the runs side by side.
Section tasks_section(const Tables& tables);
/// How many CPUs did effective work, for how long, and what the others did.
Section usage_section(const Tables& tables);
/// What each thread did over time.
Section timeline_section(const Tables& tables);
/// The timelines and heat maps of traces, with the runs of each view side by side.
Section views_section(const Tables& tables);

}  // namespace headroom::report
