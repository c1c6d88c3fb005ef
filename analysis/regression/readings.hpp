#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/regression/night.hpp"

// All that the gate can watch besides the total time. A history keeps it whether or not it is watched, so a
// new watch has the earlier nights to go by.

namespace headroom {

inline constexpr std::string_view total_time_name = "elapsed_s";
/// The gate's own metric: the time of all ranks in MPI calls, without MPI's start and end.
inline constexpr std::string_view mpi_time_name = "mpi_s";
inline constexpr std::string_view function_prefix = "function=";
inline constexpr std::string_view figure_prefix = "figure=";

/// The function of the source that a frame belongs to: a compiler's clones and OpenMP regions are part of it.
std::string source_function_name(std::string_view frame);

/// Of the repetitions of one configuration. With a `doubt`, only what that leaves sound. A function's time is
/// that of all threads in it and below it, running or blocked.
std::vector<Reading> readings_of(const Tables& store, const Texts& runs, const std::string& doubt);

/// For a night that was recorded without readings: those that its kept profile gives in the same way.
std::vector<Reading> readings_in_profile(const Tables& profile, const Texts& runs);
Texts tables_of_profile_readings();

/// Drops the smallest functions that are not watched, so that a night's size is bounded.
void drop_small_functions(std::vector<Reading>& readings, const std::vector<Watch>& watches);

/// Without values if the night cannot tell. A function without samples has the value 0.
Reading reading_in(const GroupTiming& measurement, const std::string& name);

/// The functions that run below `function`, and the libraries that they are in. None without call stacks.
std::set<std::string> code_below(const Tables& store, const std::string& run, std::string_view function);

/// Empty for a count or a figure.
std::string unit_of_reading(const std::string& name);
/// As `--watch` takes it.
std::string shown_name(const std::string& name);
/// Such as "153 MB".
std::string amount_text(double value, std::string_view unit);

}  // namespace headroom
