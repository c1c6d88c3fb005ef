#include "io/ear/job_steps.hpp"

#include <algorithm>
#include <ranges>

#include "analysis/base/error.hpp"
#include "io/ear/file.hpp"

namespace headroom::ear {
namespace {

namespace fs = std::filesystem;

/// Old files count seconds from the start of the step.
bool is_unix_time(double timestamp_s) { return timestamp_s > 1e8; }

/// The rows of one step, from all files.
struct StepRows {
  JobStep step;
  std::map<std::string, std::vector<FileRow>> loops;  ///< by node
  std::map<std::string, double> node_starts_unix_s;
  bool may_hold_means = false;
};

void describe(JobStep& step, const FileRow& row) {
  if (step.name.empty()) step.name = row.name;
  if (step.policy.empty()) step.policy = row.policy;
  step.start_unix_s = std::fmin(step.start_unix_s, row.start_unix_s);
  step.end_unix_s = std::fmax(step.end_unix_s, row.end_unix_s);
}

/// The same row may come from eacct and from a plug-in, rounded differently.
void add_whole_step(StepRows& rows, const FileRow& row, const fs::path& path) {
  const auto energy_j = [](const Signature& means) {
    return means.node[Signature::node_w] * means.node[Signature::seconds];
  };
  MeasuredNode& node = rows.step.nodes[row.node];
  if (!node.whole_step) {
    node = {row.signature, row.node_count};
    rows.node_starts_unix_s[row.node] = row.start_unix_s;
  } else if (std::abs(energy_j(*node.whole_step) - energy_j(row.signature)) >
             0.01 * energy_j(row.signature)) {
    rows.step.diagnostics.add(Severity::warning, "conflicting_rows",
                              fmt::format("{} has a second, different row for step {}.{} on {}; "
                                          "the first is used",
                                          path.string(), row.id.job, row.id.step, row.node));
  }
}

/// Each row is freed as it moves on, since rows take ten times the bytes of their file.
void add_rows(File file, const fs::path& path, std::map<StepId, StepRows>& steps) {
  for (; !file.rows.empty(); file.rows.pop_front()) {
    FileRow& row = file.rows.front();
    StepRows& rows = steps[row.id];
    rows.step.id = row.id;
    rows.step.has_gpu_columns |= file.has_gpu_columns;
    describe(rows.step, row);
    if (file.kind == FileKind::loops) {
      const std::string node = row.node;
      rows.loops[node].push_back(std::move(row));
    } else if (file.kind != FileKind::jobs) {
      add_whole_step(rows, row, path);
      rows.step.reported_energy_j = std::fmax(rows.step.reported_energy_j, row.energy_j);
      rows.may_hold_means |= file.may_hold_means;
    }
  }
}

/// Without a start time, a node's first period is as long as it says, or else as its second.
double estimated_start_unix_s(const std::vector<FileRow>& loops) {
  const FileRow& first = loops.front();
  if (first.elapsed_s > 0 && first.elapsed_s < first.timestamp_s) return first.timestamp_s - first.elapsed_s;
  return loops.size() < 2 ? first.timestamp_s : 2 * first.timestamp_s - loops[1].timestamp_s;
}

void settle_start(StepRows& rows) {
  JobStep& step = rows.step;
  if (!is_absent(step.start_unix_s)) return;
  for (const auto& [node, loops] : rows.loops) {
    if (is_unix_time(loops.front().timestamp_s))
      step.start_unix_s = std::fmin(step.start_unix_s, estimated_start_unix_s(loops));
  }
  if (is_absent(step.start_unix_s)) return;
  step.diagnostics.add(
      Severity::note, "estimated_start",
      "no file gives the step's start, so it is estimated from its first periods; put the apps "
      "file (eacct -l -c) beside the loops file, and give their folder");
}

/// A row's values hold from the node's previous time stamp, or its start, up to the row's own.
void add_periods(StepRows& rows, const std::string& node, std::vector<FileRow> loops) {
  JobStep& step = rows.step;
  const auto start = rows.node_starts_unix_s.find(node);
  double begin_s =
      start == rows.node_starts_unix_s.end() ? 0 : std::fmax(start->second - step.start_unix_s, 0);
  for (FileRow& row : loops) {
    const bool counts_from_start = !is_unix_time(loops.back().timestamp_s);
    const double end_s = row.timestamp_s - (counts_from_start ? 0 : step.start_unix_s);
    if (end_s > begin_s)
      step.nodes[node].periods.push_back({std::exchange(begin_s, end_s), end_s, std::move(row.signature)});
  }
}

/// The earliest loops files have no time stamps, so all they give is the plain mean of their rows.
Signature untimed_mean(const std::vector<FileRow>& loops) {
  Signature mean;
  mean.node.fill(0);
  for (const FileRow& row : loops) {
    for (std::size_t metric = 0; metric < mean.node.size(); ++metric)
      mean.node[metric] += row.signature.node[metric] / static_cast<double>(loops.size());
  }
  mean.node[Signature::seconds] = absent;
  return mean;
}

void add_loops(StepRows& rows) {
  for (auto& [node, loops] : rows.loops) {
    const auto is_untimed = [](const FileRow& row) { return is_absent(row.timestamp_s); };
    if (std::ranges::all_of(loops, is_untimed) && !rows.step.nodes[node].whole_step)
      rows.step.nodes[node].whole_step = untimed_mean(loops);
    std::erase_if(loops, is_untimed);
    std::ranges::stable_sort(loops, {}, &FileRow::timestamp_s);
  }
  std::erase_if(rows.loops, [](const auto& entry) { return entry.second.empty(); });
  settle_start(rows);
  for (auto& [node, loops] : rows.loops) add_periods(rows, node, std::move(loops));
}

/// Without -l, eacct writes one row for a step, with the means over its nodes.
void settle_means(StepRows& rows) {
  auto& nodes = rows.step.nodes;
  const auto is_measured_whole = [](const auto& node) { return node.second.whole_step.has_value(); };
  if (const auto summary = nodes.find(""); summary != nodes.end() && nodes.size() > 1) {
    const Signature means = summary->second.whole_step.value_or(Signature());
    const bool has_all_nodes = std::cmp_greater(nodes.size(), summary->second.stands_for);
    if (!has_all_nodes) std::erase_if(nodes, [](const auto& node) { return !node.first.empty(); });
    if (has_all_nodes) nodes.erase(summary);
    for (auto& [name, node] : nodes) node.whole_step = node.whole_step.value_or(means);
    return;
  }
  if (!rows.may_hold_means || std::ranges::count_if(nodes, is_measured_whole) != 1) return;
  if (rows.loops.empty()) {
    rows.step.diagnostics.add(
        Severity::warning, "one_row_for_a_step",
        "the step has one row and is taken to have run on one node; eacct without -l writes "
        "such a row for any number of nodes, so use eacct -l -c if it had more");
  } else if (nodes.size() > 1) {
    rows.step.diagnostics.add(
        Severity::note, "mean_over_nodes",
        "the step has loop rows of several nodes and one row of totals, which is taken as their mean");
  }
  const auto means = std::ranges::find_if(nodes, is_measured_whole)->second.whole_step;
  for (auto& [name, node] : nodes) node.whole_step = means;
}

}  // namespace

std::vector<fs::path> files_at(const fs::path& path) {
  if (!fs::is_directory(path)) return file_kind(path) ? std::vector{path} : std::vector<fs::path>{};
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
    // A recording has thousands of these.
    const fs::path extension = entry.path().extension();
    const bool is_of_a_rank = extension == ".data" || extension == ".json" || extension == ".probe";
    if (!is_of_a_rank && !entry.path().filename().string().starts_with('.') && file_kind(entry.path()))
      files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

std::vector<JobStep> read_job_steps(const std::vector<fs::path>& files) {
  std::map<StepId, StepRows> rows_of_step;
  Diagnostics diagnostics;
  for (const fs::path& path : files) {
    File file = read_file(path);
    diagnostics.merge(file.diagnostics);
    add_rows(std::move(file), path, rows_of_step);
  }
  std::vector<JobStep> steps;
  for (auto& [id, rows] : rows_of_step) {
    add_loops(rows);
    settle_means(rows);
    rows.step.diagnostics.merge(diagnostics);
    if (!rows.step.nodes.empty()) steps.push_back(std::move(rows.step));
    rows.loops.clear();
  }
  if (steps.empty()) {
    throw InputError("{} has no measurements under its header; export them with eacct -j JOB -l -c FILE",
                     files.front().string());
  }
  return steps;
}

}  // namespace headroom::ear
