#pragma once

#include "jobs/study/study.hpp"

// Carries out an experiment on this machine, or inside an allocation.

namespace headroom::jobs {

/// Thrown when a signal has asked us to stop, once the running launch has ended.
struct Interrupted {
  int signal = 0;
};

/// Records what is missing, one launch after another, and analyses the study. A failed launch does not stop
/// the others. Throws an InputError if no report comes of it.
void run_study(const Study& study, const Notify& notify);

/// The commands that run_study() would run, for a shell. Changes nothing.
std::string describe_study(const Study& study, const Notify& notify);

/// Analyses the whole recordings, and names the other trials in the report. Throws an InputError if that
/// fails.
void analyze_study(const Study& study, std::int64_t ranks, const Notify& notify);

/// Whether the report is that of the study as it now stands.
bool is_analysis_current(const Study& study);

/// Prints where the report is, and which trials it lacks; false if there are any.
bool announce_report(const Study& study, const Notify& notify);

}  // namespace headroom::jobs
