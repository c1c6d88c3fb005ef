#include "io/ear/importer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "analysis/runs/results.hpp"
#include "io/ear/columns.hpp"
#include "io/ear/trace.hpp"
#include "io/importer/trace_importer.hpp"
#include "io/paraver/importer.hpp"

namespace headroom::ear {
namespace {

namespace fs = std::filesystem;

/// Weighted by the periods' lengths. The time after the last is not known, and is left out.
Signature mean_of_periods(const std::vector<MeasuredPeriod>& periods) {
  Signature mean;
  if (periods.empty()) return mean;
  const double covered_s = periods.back().end_s - periods.front().begin_s;
  mean.node.fill(0);
  for (const auto& [begin_s, end_s, signature] : periods) {
    const double weight = (end_s - begin_s) / covered_s;
    for (std::size_t metric = 0; metric < mean.node.size(); ++metric)
      mean.node[metric] += weight * signature.node[metric];
    for (const auto& [index, gpu] : signature.gpus) {
      for (std::size_t metric = 0; metric < gpu.size(); ++metric)
        mean.gpus[index][metric] += weight * gpu[metric];
    }
  }
  mean.node[Signature::seconds] = covered_s;
  return mean;
}

/// EAR writes 0 for what it did not measure.
double if_measured(double value) { return value > 0 ? value : absent; }

MeteredStep metered(const JobStep& step) {
  using enum Signature::NodeMetric;
  MeteredStep converted{step.id, step.name, step.policy, step.reported_energy_j};
  for (const auto& [name, node] : step.nodes) {
    const Signature means = node.whole_step ? *node.whole_step : mean_of_periods(node.periods);
    converted.nodes.push_back({.stands_for = node.stands_for,
                               .rests_on_periods = !node.whole_step,
                               .seconds = means.node[seconds],
                               .node_w = if_measured(means.node[node_w]),
                               .package_w = if_measured(means.node[package_w]),
                               .dram_w = if_measured(means.node[dram_w]),
                               .gpus = std::ssize(means.gpus),
                               .gpu_w = means.sum_over_gpus(Signature::gpu_w),
                               .cpu_gflops = means.node[cpu_gflops],
                               .gpu_gflops = means.sum_over_gpus(Signature::gpu_gflops),
                               .cpu_khz = if_measured(means.node[cpu_khz]),
                               .cpi = if_measured(means.node[cpi]),
                               .memory_gb_s = if_measured(means.node[memory_gb_s]),
                               .mpi_pct = means.node[cpi] > 0 ? means.node[mpi_pct] : absent});
    for (const auto& [begin_s, end_s, values] : node.periods) {
      converted.nodes.back().periods.push_back({begin_s, end_s, values.node[node_w], values.node[package_w],
                                                values.node[dram_w], values.sum_over_gpus(Signature::gpu_w)});
    }
  }
  return converted;
}

/// What tells the steps that matter from the others.
struct StepSize {
  explicit StepSize(const JobStep& step) {
    for (const MeteredNode& node : metered(step).nodes) {
      nodes += node.stands_for;
      time_s = is_absent(node.seconds) ? absent : std::max(time_s, node.seconds);
      has_counters = has_counters && !is_absent(node.cpi);
    }
  }

  std::int64_t nodes = 0;
  double time_s = 0;         ///< of the longest node
  bool has_counters = true;  ///< EAR's library gives these; its node daemon alone gives only power and time
};

/// The steps worth comparing. That leaves out a batch step that only ran other steps, and the short steps of
/// a job that ran without EAR's library while another ran with it, such as `srun hostname`.
std::vector<const JobStep*> main_steps(std::span<const JobStep> steps) {
  constexpr double longest_share_of_a_setup_step = 0.1;
  std::map<std::int64_t, double> longest_s_with_counters;
  std::map<std::int64_t, bool> has_covered_steps;
  for (const JobStep& step : steps) {
    const StepSize size(step);
    double& longest_s = longest_s_with_counters[step.id.job];
    if (size.has_counters) longest_s = std::fmax(longest_s, size.time_s);
    has_covered_steps[step.id.job] |= !step.id.covers_other_steps();
  }
  std::vector<const JobStep*> chosen;
  for (const JobStep& step : steps) {
    const StepSize size(step);
    const double longest_s = longest_s_with_counters[step.id.job];
    const bool is_side_step = step.id.covers_other_steps()
                                  ? has_covered_steps[step.id.job] || longest_s > 0
                                  : size.time_s < longest_share_of_a_setup_step * longest_s;
    if (size.has_counters || !is_side_step) chosen.push_back(&step);
  }
  return chosen;
}

/// "13274166.2", and the application's id too if the step has several.
std::string step_label(const JobStep& step, std::span<const JobStep> steps) {
  const StepId& id = step.id;
  if (id.job == StepId::unknown) return "";
  const auto job_and_step = [](const JobStep& other) { return std::pair(other.id.job, other.id.step); };
  const bool has_twins = std::ranges::equal_range(steps, job_and_step(step), {}, job_and_step).size() > 1;
  return fmt::format("{}.{}{}", id.job, id.step == StepId::batch_step ? "batch" : std::to_string(id.step),
                     has_twins ? fmt::format(".{}", id.app) : "");
}

std::string timestamp_at(double unix_s) {
  return is_absent(unix_s) ? "" : utc_text(static_cast<std::int64_t>(unix_s));
}

std::string nodes_text(const JobStep& step, std::int64_t count) {
  const std::string& first = step.nodes.begin()->first;
  if (first.empty()) return fmt::format("{} nodes", count);
  return node_range_text(count, first, step.nodes.rbegin()->first);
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

Energy energy_of_recorded_step(const std::vector<fs::path>& files, const std::string& timestamp) {
  const std::vector<JobStep> steps = read_job_steps(files);
  const JobStep* const recorded = recorded_step(steps, timestamp);
  Energy energy =
      recorded ? Energy{.step = metered(*recorded), .diagnostics = recorded->diagnostics} : Energy{};
  for (const JobStep& step : steps) {
    if (&step != recorded) energy.side_steps.push_back(metered(step));
  }
  if (recorded) return energy;
  energy.diagnostics.add(
      Severity::warning, "unmatched_energy",
      fmt::format("{} has several steps, and their times do not show which is this run, so it has no "
                  "energy; export only its step, with eacct -j JOB.STEP",
                  files.front().string()));
  return energy;
}

std::vector<fs::path> own_ear_files(const RunInput& input) {
  if (!fs::is_directory(input.path)) return {};
  std::vector<fs::path> files = files_at(input.path);
  // libovni makes this folder in the job's own.
  const fs::path folder = fs::canonical(input.path);
  return files.empty() && folder.filename() == "ovni" ? files_at(folder.parent_path()) : files;
}

/// The `member` of a run that stands for all steps, which only views can show.
constexpr const char* all_steps = "all";
constexpr paraver::TypeMark converter_marks[]{{node_metrics[Signature::node_w].label}};

class EarImporter : public TraceImporter {
 public:
  EarImporter() : TraceImporter({"ear", "EAR's CSV files", Content::companion}) {}

  std::vector<RunInput> detect(const fs::path& path) override;
  std::string_view options(const RunInput&) const override { return "view"; }
  std::string_view default_views() const override { return "ear"; }
  std::optional<RunInput> detect_trace(const fs::path& path) override {
    if (files_at(path).empty()) return std::nullopt;
    return RunInput{.path = path.string(), .member = all_steps};
  }
  void read_trace(const RunInput& run, StreamDriver& driver, Measurement& into) override;
  void read_beside(const RunInput& run, Measurement& into) override;

 private:
  struct Steps {
    std::vector<JobStep> all;
    std::vector<const JobStep*> compared;  ///< the main steps of `all`, in its order
  };

  /// Parses the files the first time. None if `path` has no file of EAR.
  const Steps& steps_at(const fs::path& path);
  /// Adds the energy of the step that `run` is, and returns that step.
  const JobStep& read_step(const RunInput& run, Measurement& into);
  void warn_of_outer_ear_files(const RunInput& input, Diagnostics& diagnostics);

  std::map<fs::path, Steps> steps_of_path_;
  /// All the runs in a folder have it as an outer one.
  std::map<std::string, std::vector<fs::path>> files_of_outer_folder_;
};

const EarImporter::Steps& EarImporter::steps_at(const fs::path& path) {
  static const Steps none;
  if (const auto known = steps_of_path_.find(path); known != steps_of_path_.end()) return known->second;
  const std::vector<fs::path> files = files_at(path);
  if (files.empty()) return none;
  Steps& steps = steps_of_path_.emplace(path, Steps{read_job_steps(files)}).first->second;
  steps.compared = main_steps(steps.all);
  return steps;
}

std::vector<RunInput> EarImporter::detect(const fs::path& path) {
  const auto& [steps, compared] = steps_at(path);
  if (steps.empty()) return paraver::find_labelled_trace(path, converter_marks);
  std::vector<RunInput> runs;
  for (const JobStep* step : compared) {
    std::string name = step_label(*step, steps);
    if (name.empty()) name = fs::canonical(path).stem().string();
    runs.push_back({.name = step->name.empty() ? name : name + " " + step->name,
                    .path = path.string(),
                    .member = std::to_string(step - steps.data())});
  }
  return runs;
}

const JobStep& EarImporter::read_step(const RunInput& run, Measurement& into) {
  const auto& [steps, compared] = steps_at(run.path);
  const std::size_t index = std::stoul(run.member);
  if (index >= steps.size()) throw InputError("{} changed while it was read; try again", run.path);
  const JobStep& step = steps[index];
  const StepSize size(step);
  into.info = {.elapsed_s = size.time_s,
               .elapsed_gap = is_absent(size.time_s) ? "EAR's file has no total time." : "",
               .summary = {{"job_name", step.name},
                           {"job_step", step_label(step, steps)},
                           {"energy_policy", step.policy},
                           {"timestamp", timestamp_at(step.start_unix_s)},
                           {"machine", nodes_text(step, size.nodes)}}};
  into.energy = {.step = metered(step), .diagnostics = step.diagnostics};

  // The first run of a job also lists the job's steps that are no run.
  const auto of_job =
      std::ranges::equal_range(steps, step.id.job, {}, [](const JobStep& other) { return other.id.job; });
  const auto runs_of_job =
      std::ranges::equal_range(compared, step.id.job, {}, [](const JobStep* other) { return other->id.job; });
  if (runs_of_job.empty() || runs_of_job.front() != &step) return step;
  for (const JobStep& other : of_job) {
    if (!std::ranges::binary_search(runs_of_job, &other)) into.energy->side_steps.push_back(metered(other));
  }
  return step;
}

/// All of EAR's files are one stream, which the root reads.
void EarImporter::read_trace(const RunInput& run, StreamDriver& driver, Measurement& into) {
  if (run.member.empty()) {
    into.energy = {.gap = "A converted trace lacks EAR's totals; give the CSV files that it was made from."};
    const auto prepare = [](Trace& trace) {
      shorten_row_names(trace.labels);
      return RecordSelection();
    };
    return paraver::read_prv(run, driver, prepare, into);
  }
  std::span<const JobStep> steps;
  std::optional<TraceHeader> header;
  driver.on_root([&] {
    steps = run.member == all_steps ? std::span(steps_at(run.path).all) : std::span(&read_step(run, into), 1);
    if (run.member == all_steps || has_periods(steps.front())) header = trace_header(run.path, steps);
  });
  driver.broadcast(header);
  if (!header) {
    into.trace_gap = "the step has no loops file with time stamps";
    return;
  }
  shorten_row_names(header->labels);
  into.trace = std::make_shared<Trace>(make_trace(*header, steps, driver.select(*header)));
  driver.broadcast(into.trace->event_types, into.trace->diagnostics);
  driver.deliver(*into.trace);
}

void EarImporter::warn_of_outer_ear_files(const RunInput& input, Diagnostics& diagnostics) {
  for (const std::string& folder : input.outer_folders) {
    if (!files_of_outer_folder_.contains(folder)) files_of_outer_folder_[folder] = files_at(folder);
    const std::vector<fs::path>& files = files_of_outer_folder_.at(folder);
    if (files.empty()) continue;
    diagnostics.add(
        Severity::warning, "unmatched_energy",
        fmt::format("{} lies outside this run's folder, so the run has no energy; put each run's EAR "
                    "files into its own folder",
                    files.front().string()));
  }
}

void EarImporter::read_beside(const RunInput& run, Measurement& into) {
  Energy& energy = into.energy.emplace();
  try {
    const std::vector<fs::path> files = own_ear_files(run);
    if (files.empty()) return warn_of_outer_ear_files(run, energy.diagnostics);
    energy = energy_of_recorded_step(files, into.info.summary["timestamp"]);
  } catch (const InputError& error) {
    energy.diagnostics.add(Severity::warning, "unread_energy",
                           fmt::format("{}; the run has no energy", error.what()));
  }
}

}  // namespace

std::unique_ptr<Importer> importer() { return std::make_unique<EarImporter>(); }

}  // namespace headroom::ear
