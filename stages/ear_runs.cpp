#include "stages/ear_runs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "analysis/energy/energy_tables.hpp"
#include "analysis/energy/step_energy.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/runs/results.hpp"
#include "analysis/views/rows.hpp"
#include "io/ear/job_steps.hpp"
#include "io/ear/trace.hpp"
#include "io/ovni/folder.hpp"
#include "stages/bare_run.hpp"
#include "stages/perf_runs.hpp"

namespace headroom {
namespace {

namespace fs = std::filesystem;

/// EAR's files must not hide the runs beside them, or those of an experiment, which are one folder further
/// down.
bool holds_other_runs(const fs::path& folder, bool looks_deeper = true) {
  const auto is_of_another_tool = [](const TraceLabels& labels) { return !ear::has_ear_labels(labels); };
  return std::ranges::any_of(fs::directory_iterator(folder), [&](const fs::path& entry) {
    return ovni::is_trace_folder(entry) || !find_perf_runs(entry).empty() ||
           !find_paraver_runs_labelled(entry, is_of_another_tool).empty() ||
           (looks_deeper && fs::is_directory(entry) && holds_other_runs(entry, false));
  });
}

std::string timestamp_at(double unix_s) {
  return is_absent(unix_s) ? "" : utc_text(static_cast<std::int64_t>(unix_s));
}

std::string nodes_text(const JobStep& step, std::int64_t count) {
  const std::string& first = step.nodes.begin()->first;
  if (first.empty()) return fmt::format("{} nodes", count);
  return node_range_text(count, first, step.nodes.rbegin()->first);
}

void drop_shared_step(Texts& labels) {
  if (labels.empty()) return;
  const std::string step = labels.front().substr(0, labels.front().find(' ') + 1);
  const auto is_of_step = [&](const std::string& label) { return label.starts_with(step); };
  if (!step.starts_with('(') || !std::ranges::all_of(labels, is_of_step)) return;
  for (std::string& label : labels) label.erase(0, step.size() + (label.starts_with(step + "@ ") ? 2 : 0));
}

/// The one main step, or else the one that was running when the recording began. Null if that is not clear.
const JobStep* recorded_step(std::span<const JobStep> steps, const std::string& timestamp) {
  std::vector<const JobStep*> candidates = main_steps(steps);
  if (candidates.size() > 1) {
    std::erase_if(candidates, [&](const JobStep* step) {
      return timestamp.empty() || !(step->end_unix_s > step->start_unix_s) ||
             timestamp < timestamp_at(step->start_unix_s - 1) ||
             timestamp >= timestamp_at(step->end_unix_s - 1);
    });
  }
  return candidates.size() == 1 ? candidates.front() : nullptr;
}

Tables joined_tables(const std::vector<fs::path>& files, const std::string& run,
                     const std::string& timestamp) {
  const std::vector<JobStep> steps = ear::read_job_steps(files);
  const JobStep* const recorded = recorded_step(steps, timestamp);
  Tables tables = recorded ? energy_tables(run, *recorded) : Tables();
  for (const JobStep& step : steps) {
    if (&step != recorded) tables.add(side_step_table(run, step));
  }
  if (recorded) return tables;
  Diagnostics diagnostics;
  diagnostics.add(
      Severity::warning, "unmatched_energy",
      fmt::format("{} has several steps, and their times do not show which is this run, so it has no "
                  "energy; export only its step, with eacct -j JOB.STEP",
                  files.front().string()));
  tables.add(of_run(run, diagnostics.table()));
  return tables;
}

std::vector<fs::path> own_ear_files(const RunInput& input) {
  if (!fs::is_directory(input.path)) return {};
  std::vector<fs::path> files = ear::files_at(input.path);
  // libovni makes this folder in the job's own.
  const fs::path folder = fs::canonical(input.path);
  return files.empty() && folder.filename() == "ovni" ? ear::files_at(folder.parent_path()) : files;
}

void warn_of_outer_ear_files(const RunInput& input, Diagnostics& diagnostics) {
  for (const std::string& folder : input.outer_folders) {
    const std::vector<fs::path> files = ear::files_at(folder);
    if (files.empty()) continue;
    diagnostics.add(
        Severity::warning, "unmatched_energy",
        fmt::format("{} lies outside this run's folder, so the run has no energy; put each run's EAR "
                    "files into its own folder",
                    files.front().string()));
  }
}

}  // namespace

std::vector<RunInput> find_ear_runs(const fs::path& path) {
  const std::vector<fs::path> files = ear::files_at(path);
  if (files.empty()) return find_paraver_runs_labelled(path, ear::has_ear_labels);
  if (fs::is_directory(path) && holds_other_runs(path)) return {};
  const std::vector<JobStep> steps = ear::read_job_steps(files);
  std::vector<RunInput> runs;
  for (const JobStep* step : main_steps(steps)) {
    std::string name = step_label(*step, steps);
    if (name.empty()) name = fs::canonical(path).stem().string();
    runs.push_back({.name = step->name.empty() ? name : name + " " + step->name,
                    .path = path.string(),
                    .member = std::to_string(step - steps.data())});
  }
  return runs;
}

const JobStep& step_of(const RunInput& input, std::span<const JobStep> steps) {
  const std::size_t index = std::stoul(input.member);
  if (index >= steps.size()) throw InputError("{} changed while it was read; try again", input.path);
  return steps[index];
}

Tables ear_run_tables(const std::string& run, const RunInput& input, std::span<const JobStep> steps) {
  const JobStep& step = step_of(input, steps);
  const StepEnergy sums(step);
  Tables tables =
      bare_run_tables(run, input,
                      {.elapsed_s = sums.time_s,
                       .elapsed_gap = is_absent(sums.time_s) ? "EAR's file has no total time." : "",
                       .summary = {{"job_name", step.name},
                                   {"job_step", step_label(step, steps)},
                                   {"energy_policy", step.policy},
                                   {"timestamp", timestamp_at(step.start_unix_s)},
                                   {"machine", nodes_text(step, sums.nodes)}}});
  tables.add(energy_tables(run, step));
  const auto of_job =
      std::ranges::equal_range(steps, step.id.job, {}, [](const JobStep& other) { return other.id.job; });
  const std::vector<const JobStep*> runs_of_job = main_steps(of_job);
  if (runs_of_job.empty() || runs_of_job.front() != &step) return tables;
  for (const JobStep& other : of_job) {
    if (!std::ranges::binary_search(runs_of_job, &other)) tables.add(side_step_table(run, other));
  }
  return tables;
}

Tables converted_run_tables(const std::string& run, const RunInput& input, const Trace& trace) {
  Tables tables = bare_run_tables(
      run, input,
      {.elapsed_s = TimeScale(trace.unit, TimeUnit::seconds)(static_cast<double>(trace.end())),
       .diagnostics = trace.diagnostics});
  MetricRows metrics(run, "");
  for (const MetricName name : MetricNames{"energy_j", "edp_js", "gflops_per_w"})
    metrics.add(name, absent,
                "A converted trace lacks EAR's totals; give the CSV files that it was made from.");
  tables.add(metrics.table());
  return tables;
}

void tidy_timeline_rows(Tables& views) {
  std::vector<ViewTimelineRow> rows = views.rows<ViewTimelineRow>();
  if (rows.empty()) return;
  std::set<std::string> rows_in_use;
  for (const ViewTimelineRow& row : rows) {
    if (row.values.find_first_not_of("0 ") != std::string::npos) rows_in_use.insert(row.row);
  }
  std::erase_if(rows, [&](const ViewTimelineRow& row) {
    return row.row.find(") GPU ") != std::string::npos && !rows_in_use.contains(row.row);
  });
  Texts labels = texts_of(rows, &ViewTimelineRow::row);
  drop_shared_step(labels);
  views.replace(Table(rows).with_values(column_name(&ViewTimelineRow::row), std::move(labels)));
}

void join_ear_files(const RunInput& input, const std::string& run, Tables& tables) {
  if (input.format == "ear") return;
  Diagnostics diagnostics;
  try {
    const std::vector<fs::path> files = own_ear_files(input);
    if (files.empty()) {
      warn_of_outer_ear_files(input, diagnostics);
    } else {
      tables.add(joined_tables(files, run, summary_value(tables, run, "timestamp")));
    }
  } catch (const InputError& error) {
    diagnostics.add(Severity::warning, "unread_energy",
                    fmt::format("{}; the run has no energy", error.what()));
  }
  tables.add(of_run(run, diagnostics.table()));
}

}  // namespace headroom
