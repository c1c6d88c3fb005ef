#include "analysis/regression/watches.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "analysis/base/error.hpp"
#include "analysis/base/spelling.hpp"
#include "analysis/base/text.hpp"
#include "analysis/regression/readings.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/runs/tidy_name.hpp"

namespace headroom {
namespace {

/// A speedup that is only possible is the better the smaller it is.
bool is_more_better(const std::string& name) {
  const MetricDefinition* metric = find_metric(name);
  if (!metric || metric->basis != Basis::measured) return false;
  const Texts rates{"speedup", "scaled_speedup", "average_cpu_usage", "overall_ipc",
                    "ipc",     "frequency_ghz",  "gflops_per_w"};
  const Texts losses{"truncated_stacks_pct", "cpu_idle_pct", "cpu_empty_pct"};
  return std::ranges::count(rates, name) > 0 ||
         (metric->unit == "%" && std::ranges::count(losses, name) == 0);
}

Texts names_with_prefix(const std::set<std::string>& known, std::string_view prefix) {
  Texts names;
  for (const std::string& name : known) {
    if (name.starts_with(prefix) && name != prefix) names.push_back(name.substr(prefix.size()));
  }
  return names;
}

std::string suggestion(const std::string& typed, const Texts& names) {
  return names.empty() ? "" : fmt::format("; did you mean '{}'?", nearest_words(typed, names, 1).front());
}

/// A name may be the tidy one that reports show, and may leave out namespaces, template arguments and a
/// qualifier.
bool fits_function(std::string_view function, const std::string& wanted) {
  const auto ends_in_wanted = [&](std::string_view name) {
    return name == wanted || name.ends_with("::" + wanted);
  };
  return ends_in_wanted(function) || ends_in_wanted(tidy_name(function)) ||
         ends_in_wanted(function.substr(0, function.find('<'))) ||
         ends_in_wanted(function.substr(0, function.rfind(" ["))) ||
         ends_in_wanted(function.substr(0, function.rfind('(')));
}

std::string function_named(const std::string& typed, const std::set<std::string>& known) {
  constexpr std::size_t most_listed = 5;
  std::string wanted =
      source_function_name(trimmed(std::string_view(typed).substr(0, typed.find(" (OpenMP region"))));
  if (wanted.empty()) throw InputError("function= needs the name of a function after it");
  const Texts functions = names_with_prefix(known, function_prefix);
  // If no night has sound samples, the name cannot be checked, and the verdict is unknown.
  if (functions.empty() || std::ranges::count(functions, wanted) > 0) return wanted;
  Texts fitting = functions;
  std::erase_if(fitting, [&](const std::string& function) { return !fits_function(function, wanted); });
  if (fitting.empty())
    throw InputError("no function '{}' has samples or is a symbol of the program{}", wanted,
                     suggestion(wanted, functions));
  if (fitting.size() == 1) return fitting.front();
  fitting.resize(std::min(fitting.size(), most_listed));
  throw InputError("'{}' fits several functions; name one in full, such as '{}'", wanted,
                   fmt::join(fitting, "' or '"));
}

std::string reading_named(const std::string& typed, const std::set<std::string>& known) {
  if (typed.starts_with(function_prefix))
    return std::string(function_prefix) + function_named(typed.substr(function_prefix.size()), known);
  if (std::string figure = std::string(figure_prefix) + typed; known.contains(figure)) return figure;
  if (typed == total_time_name || known.contains(typed)) return typed;
  if (const MetricDefinition* metric = find_metric(typed); metric || typed == mpi_time_name) {
    // Runs that are in doubt have no times, although their kind measures them.
    const bool has_sound_night =
        !names_with_prefix(known, function_prefix).empty() || known.contains("useful_s");
    if (!has_sound_night) return typed;
    throw InputError("these runs do not measure {}; 'headroom show STORE metrics' lists what they do", typed);
  }
  if (known.contains(std::string(function_prefix) + typed))
    throw InputError("'{0}' is a function; write function={0}", typed);
  Texts names = names_with_prefix(known, figure_prefix);
  names.emplace_back(mpi_time_name);
  for (const MetricDefinition& metric : metric_definitions()) names.emplace_back(metric.name);
  throw InputError("'{}' is neither a metric, nor function=NAME, nor a figure of this night{}", typed,
                   suggestion(typed, names));
}

}  // namespace

Watch parse_watch(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string::npos || colon == 0 || text[colon - 1] == ':') return {text};
  std::string_view limit = trimmed(std::string_view(text).substr(colon + 1));
  // The colon may belong to the name, as in "f [a.c:12]" or "BM_copy/threads:4: bytes".
  if (limit.find_first_not_of("0123456789+-.,% ") != std::string_view::npos) return {text};
  if (limit.ends_with('%')) limit = trimmed(limit.substr(0, limit.size() - 1));
  double limit_pct = 0;
  const std::string digits(limit);
  const char* end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, limit_pct).ptr != end || !(limit_pct > 0))
    throw InputError("--watch {}: expected a percentage above 0 after the colon, such as 2.5", text);
  return {text.substr(0, colon), limit_pct};
}

std::vector<Watch> resolve_watches(const WatchRequest& request, const std::vector<Watch>& standing,
                                   const std::set<std::string>& known) {
  std::vector<Watch> watches{Watch{}};
  const auto watch_of = [&](const std::string& name) -> Watch& {
    const auto found = std::ranges::find(watches, name, &Watch::name);
    return found != watches.end() ? *found : watches.emplace_back(name, absent, is_more_better(name));
  };
  const auto resolved = [&](std::string_view option, const std::string& typed) {
    try {
      return reading_named(typed, known);
    } catch (const InputError& error) {
      throw InputError("--{}: {}", option, error.what());
    }
  };
  for (const Watch& watch : standing) watch_of(watch.name) = watch;
  for (const Watch& wanted : request.watches) {
    Watch& watch = watch_of(resolved("watch", wanted.name));
    if (!is_absent(wanted.limit_pct)) watch.limit_pct = wanted.limit_pct;
  }
  for (const std::string& typed : request.higher_is_better)
    watch_of(resolved("higher-is-better", typed)).is_higher_better = true;
  for (const std::string& typed : request.lower_is_better)
    watch_of(resolved("lower-is-better", typed)).is_higher_better = false;
  for (const Watch& watch : watches) rule_of(watch);
  return watches;
}

GateRule rule_of(const Watch& watch) {
  if (watch.is_higher_better && watch.limit_pct >= 100)
    throw InputError("{} cannot fall by {:g}%; give a limit under 100", shown_name(watch.name),
                     watch.limit_pct);
  // A part of a run that takes microseconds is all noise.
  constexpr double least_part_s = 1e-3;
  const bool is_part = watch.name != total_time_name && unit_of_reading(watch.name) == "s";
  return {watch.limit_pct, watch.is_higher_better, is_part ? least_part_s : least_judged_value};
}

}  // namespace headroom
