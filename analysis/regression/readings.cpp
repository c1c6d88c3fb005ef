#include "analysis/regression/readings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>

#include "analysis/base/text.hpp"
#include "analysis/calls/namesakes.hpp"
#include "analysis/calls/rows.hpp"
#include "analysis/code/source_place.hpp"
#include "analysis/model/events.hpp"
#include "analysis/mpi/rows.hpp"
#include "analysis/regression/rows.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/statistics/robust.hpp"

namespace headroom {
namespace {

/// The reading of that name is there, with the value 0, if every sampled function has a reading.
const std::string all_functions_mark(function_prefix);

using SecondsByName = std::map<std::string, double>;

/// An address or a module's name stands for other code in the next build.
bool is_named(const std::string& function) {
  return !function.empty() && !function.starts_with("0x") && !function.starts_with('[');
}

/// Without a call tree, the time of a function with OpenMP regions is unknown: the main thread's part of a
/// region is in both rows.
SecondsByName seconds_of_symbols(const Tables& tables, const std::string& run) {
  SecondsByName seconds;
  std::set<std::string> with_regions;
  for (const FunctionRow& row : tables.rows<FunctionRow>(run)) {
    const std::string name = source_function_name(qualified_name(row.function, row.qualifier));
    if (source_function_name(row.function) != without_clone_suffixes(row.function)) with_regions.insert(name);
    seconds[name] = std::fmax(seconds[name], std::fmax(row.total_s, row.self_s) + or_zero(row.blocked_s));
  }
  for (const std::string& name : with_regions) seconds.erase(name);
  return seconds;
}

/// Calls `visit(node, name, callers)` for each node, with the names of the functions above it.
void walk_call_tree(const Tables& tables, const std::string& run, const auto& visit) {
  Texts path;
  for (const TopDownRow& node : tables.rows<TopDownRow>(run)) {
    path.resize(std::min(path.size(), static_cast<std::size_t>(node.depth)));
    std::string name = node.kind == "loop" ? "" : source_function_name(node.function);
    visit(node, name, path);
    path.push_back(std::move(name));
  }
}

SecondsByName seconds_of_functions(const Tables& tables, const std::string& run) {
  SecondsByName seconds;
  walk_call_tree(tables, run, [&](const TopDownRow& node, const std::string& name, const Texts& callers) {
    if (std::ranges::count(callers, name) == 0)
      seconds[name] += or_zero(node.total_s) + or_zero(node.blocked_s);
  });
  seconds.merge(seconds_of_symbols(tables, run));
  std::erase_if(seconds, [](const auto& entry) { return !is_named(entry.first) || !(entry.second > 0); });
  return seconds;
}

class ReadingCollector {
 public:
  ReadingCollector(const Tables& tables, const Texts& runs) : tables_(tables), runs_(runs) {
    double samples = 0;
    for (const std::string& run : runs) {
      for (const FunctionRow& row : tables.rows<FunctionRow>(run)) {
        sampled_s_ += or_zero(row.self_s);
        samples += as_real(row.samples);
      }
    }
    const double count = as_real(runs.size());
    // The variance of a median is pi / 2 times that of a mean.
    if (samples > 0) sample_s_ = sampled_s_ / samples / count * (count > 2 ? 1.5 : 1);
    sampled_s_ /= count;
  }

  void add_metrics(bool is_in_doubt) {
    const Texts sampled{"spin_s", "overhead_s", "serial_work_s", "effective_s"};
    for (const std::string& run : runs_) {
      for (const MetricRow& row : tables_.rows<MetricRow>(run)) {
        const MetricDefinition* metric = find_metric(row.metric);
        if (metric && row.metric != total_time_name && !(is_in_doubt && metric->rests_on_waiting))
          add(row.metric, row.value, std::ranges::count(sampled, row.metric) > 0);
      }
    }
  }

  void add_mpi(bool is_in_doubt) {
    const std::string mpi_time(mpi_time_name);
    for (const std::string& run : runs_) {
      double mean_s = absent;
      double bytes = absent;
      for (const MpiCallRow& call : tables_.rows<MpiCallRow>(run)) {
        const bool counts = role_of_mpi_call(call.call) != RegionRole::start_or_end;
        mean_s = or_zero(mean_s) + (counts ? or_zero(call.mean_s) : 0);
        if (call.sent_bytes) bytes = or_zero(bytes) + as_real(call.sent_bytes);
      }
      if (is_absent(metric_value(tables_, run, "sent_bytes"))) add("sent_bytes", bytes, false);
      if (is_in_doubt) continue;
      add(mpi_time, mean_s * as_real(tables_.first<RunRow>(run).value_or(RunRow{}).ranks), false);
      for (const CategoryRow& row : tables_.rows_where(run, &CategoryRow::category, "mpi")) {
        if (is_absent(mean_s) && row.cpu_s > 0) add(mpi_time, row.cpu_s, true);
      }
    }
  }

  void add_functions() {
    for (const std::string& run : runs_) {
      for (const auto& [name, seconds] : seconds_of_functions(tables_, run))
        add(std::string(function_prefix) + name, seconds, true);
    }
    for (auto& [name, reading] : by_name_) {
      if (name.starts_with(function_prefix)) reading.values.resize(runs_.size(), 0);
    }
  }

  void mark_functions_as_complete() {
    if (sampled_s_ > 0) add(all_functions_mark, 0, true);
  }

  void add_figures(bool is_in_doubt) {
    for (const std::string& run : runs_) {
      for (const FigureRow& row : tables_.rows<FigureRow>(run)) {
        Reading& reading = by_name_[std::string(figure_prefix) + row.name];
        if (!is_in_doubt && row.value >= 0 && std::isfinite(row.value)) reading.values.push_back(row.value);
      }
    }
  }

  std::vector<Reading> readings() && {
    constexpr double least_rest = 0.1;
    std::vector<Reading> readings;
    for (auto& [name, reading] : by_name_) {
      reading.name = name;
      // The samples' sum is exact, so a count among them is binomial.
      if (reading.sample > 0) reading.sample *= std::max(1 - median(reading.values) / sampled_s_, least_rest);
      readings.push_back(std::move(reading));
    }
    return readings;
  }

 private:
  void add(const std::string& name, double value, bool is_sampled) {
    if (!(value >= 0) || !std::isfinite(value)) return;
    Reading& reading = by_name_[name];
    reading.values.push_back(value);
    reading.sample = is_sampled ? sample_s_ : 0;
  }

  const Tables& tables_;
  const Texts& runs_;
  double sampled_s_ = 0;  ///< in the mean run
  double sample_s_ = 0;
  std::map<std::string, Reading> by_name_;
};

}  // namespace

std::string source_function_name(std::string_view frame) {
  std::string name = without_clone_suffixes(frame);
  for (const char* mark : {"._omp_fn.", ".omp_outlined", "..omp_par"}) {
    if (const std::size_t found = name.find(mark); found != std::string::npos && found > 0)
      name.resize(found);
  }
  // What tells namesakes apart follows the suffixes.
  const std::size_t qualifier = frame.find_first_of(" (", name.size());
  return qualifier == std::string_view::npos ? name : name.append(frame.substr(qualifier));
}

std::vector<Reading> readings_of(const Tables& store, const Texts& runs, const std::string& doubt) {
  if (runs.empty() || doubt == "exit_status" || doubt == "missing_ranks") return {};
  ReadingCollector collector(store, runs);
  collector.add_metrics(!doubt.empty());
  collector.add_mpi(!doubt.empty());
  collector.add_figures(!doubt.empty());
  if (doubt.empty()) {
    collector.add_functions();
    collector.mark_functions_as_complete();
  }
  return std::move(collector).readings();
}

std::vector<Reading> readings_in_profile(const Tables& profile, const Texts& runs) {
  if (runs.empty()) return {};
  ReadingCollector collector(profile, runs);
  collector.add_metrics(false);
  collector.add_functions();
  return std::move(collector).readings();
}

Texts tables_of_profile_readings() { return table_names<MetricRow, FunctionRow>(); }

void drop_small_functions(std::vector<Reading>& readings, const std::vector<Watch>& watches) {
  constexpr std::size_t most_functions = 200;
  const auto can_go = [&](const Reading& reading) {
    return reading.name.starts_with(function_prefix) &&
           std::ranges::count(watches, reading.name, &Watch::name) == 0;
  };
  if (std::cmp_less_equal(std::ranges::count_if(readings, can_go), most_functions)) return;
  // Once the mark is gone, a watched function without samples needs a reading of its own.
  const GroupTiming whole{.readings = readings};
  for (const Watch& watch : watches) {
    if (watch.name.starts_with(function_prefix) &&
        std::ranges::count(readings, watch.name, &Reading::name) == 0)
      readings.push_back(reading_in(whole, watch.name));
  }
  const auto others = std::ranges::stable_partition(readings, std::not_fn(can_go));
  std::ranges::stable_sort(others, std::greater{}, [](const Reading& reading) {
    return reading.name == all_functions_mark ? -1 : median(reading.values);
  });
  readings.erase(others.begin() + most_functions, others.end());
}

Reading reading_in(const GroupTiming& measurement, const std::string& name) {
  if (name == total_time_name) return {name, measurement.elapsed_s};
  const std::vector<Reading>& readings = measurement.readings;
  auto found = std::ranges::find(readings, name, &Reading::name);
  if (found == readings.end() && name.starts_with(function_prefix))
    found = std::ranges::find(readings, all_functions_mark, &Reading::name);
  return found == readings.end() ? Reading{name} : Reading{name, found->values, found->sample};
}

std::set<std::string> code_below(const Tables& store, const std::string& run, std::string_view function) {
  std::set<std::string> code;
  walk_call_tree(store, run, [&](const TopDownRow& node, const std::string& name, const Texts& callers) {
    if (std::ranges::count(callers, function) == 0) return;
    if (!name.empty() && name != function) code.insert(name);
    if (node.category != "binary") code.insert(node.module);
  });
  return code;
}

std::string unit_of_reading(const std::string& name) {
  if (name == mpi_time_name || name.starts_with(function_prefix)) return "s";
  const MetricDefinition* metric = find_metric(name);
  return !metric ? "" : name.ends_with("_bytes") ? "bytes" : std::string(metric->unit);
}

std::string shown_name(const std::string& name) {
  return name.starts_with(figure_prefix) ? name.substr(figure_prefix.size()) : name;
}

std::string amount_text(double value, std::string_view unit) {
  const bool is_large = value >= 1e4 && value < 1e15;
  return (is_large ? fmt::format("{:.0f}", value) : fmt::format("{:.4g}", value)) +
         (unit.empty() || unit == "%" || unit == "x" ? "" : " ") + std::string(unit);
}

}  // namespace headroom
