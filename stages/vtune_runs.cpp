#include "stages/vtune_runs.hpp"

#include <algorithm>

#include "analysis/base/error.hpp"
#include "analysis/base/version.hpp"
#include "analysis/calls/rows.hpp"
#include "analysis/profile/profile_tables.hpp"
#include "analysis/runs/rows.hpp"
#include "analysis/threads/cpu_usage.hpp"
#include "analysis/threads/probe_tables.hpp"
#include "analysis/threads/rows.hpp"
#include "io/text/user_text.hpp"
#include "stages/discover.hpp"
#include "stages/vtune_profile.hpp"

namespace headroom {
namespace {

namespace fs = std::filesystem;
using vtune::ReportKind;

InputPart whole_file(const fs::path& file) {
  return {file.string(), fs::exists(file) ? fs::file_size(file) : 0};
}

RunInput exported_run(const fs::path& file) {
  RunInput run{.name = file.stem().string(), .path = file.string(), .parts = {whole_file(file)}};
  std::string stem = file.stem().string();
  constexpr std::string_view word = "hotspots";
  const std::size_t at = stem.rfind(word);
  if (at == std::string::npos || vtune::report_kind(file) != ReportKind::table) return run;
  stem.replace(at, word.size(), "summary");
  for (const char* extension : {".csv", ".tsv", ".txt"}) {
    const fs::path summary = file.parent_path() / (stem + extension);
    if (run.parts.size() == 1 && vtune::report_kind(summary) == ReportKind::summary)
      run.parts.push_back(whole_file(summary));
  }
  return run;
}

/// None unless some summary joins a table: other folders are searched file by file.
std::vector<RunInput> joined_exports_in(const fs::path& folder) {
  std::vector<RunInput> tables;
  std::vector<RunInput> summaries;
  for (const fs::path& entry : entries_by_name(folder)) {
    if (fs::is_directory(entry)) return {};
    if (const ReportKind kind = vtune::report_kind(entry); kind != ReportKind::none)
      (kind == ReportKind::table ? tables : summaries).push_back(exported_run(entry));
  }
  if (tables.size() == 1 && summaries.size() == 1) {
    return {{.name = fs::canonical(folder).filename().string(),
             .path = folder.string(),
             .parts = {tables.front().parts.front(), summaries.front().parts.front()}}};
  }
  const auto joined = std::erase_if(summaries, [&](const RunInput& summary) {
    return std::ranges::any_of(
        tables, [&](const RunInput& table) { return table.parts.back().path == summary.path; });
  });
  if (joined == 0) return {};
  std::ranges::move(summaries, std::back_inserter(tables));
  return tables;
}

vtune::Result read_exports(const RunInput& input) {
  vtune::Result result;
  for (const InputPart& part : input.parts) {
    const auto read =
        vtune::report_kind(part.path) == ReportKind::table ? vtune::read_report_table : vtune::read_summary;
    read(part.path, read_user_text(part.path), result);
  }
  if (input.parts.size() == 1 || !result.reported.contains("cpu_s") || !result.counted_event.empty())
    return result;
  double table_s = 0;
  for (const vtune::Sample& sample : result.samples) table_s += sample.time * vtune::seconds_per_ns;
  if (const double summary_s = result.reported.at("cpu_s");
      std::abs(table_s - summary_s) > 0.02 * summary_s + 0.01) {
    throw InputError(
        "{} has {:.3f} s of CPU time, but its summary {} has {:.3f} s. Export both whole and from one "
        "result, or move the summary away",
        input.parts[0].path, table_s, input.parts[1].path, summary_s);
  }
  return result;
}

void add_report_gaps(const vtune::Result& result, Profile& profile) {
  ProfileGaps& gaps = profile.gaps;
  gaps.threads = gaps.all_threads =
      "VTune's reports do not give the time of each thread; its result folders do.";
  gaps.regions = "VTune's reports do not give OpenMP regions; its result folders do.";
  profile.working_threads = result.thread_count;
  if (is_absent(result.elapsed_s))
    gaps.elapsed =
        "This report of VTune has no elapsed time. Analyse its result folder, or put its summary beside it.";
  if (result.samples.empty() && !result.is_empty)
    gaps.time = gaps.seconds = "VTune's summary has no table of functions.";
  double unplaced = 0;
  for (const FunctionProfile& function : profile.functions)
    unplaced += function.place.module == vtune::unknown_module ? function.self : 0;
  if (profile.functions.empty() || 2 * unplaced > profile.total())
    gaps.categories = "The report does not name the modules of most of the time.";
  if (result.groups.empty()) return;
  profile.diagnostics.add(
      Severity::warning, "not_by_function",
      fmt::format("the report is grouped by {}, so it has no functions, and its rows are in the table "
                  "exported_rows; export it with '-group-by function'",
                  result.grouping));
}

void add_vtune_gaps(const vtune::Result& result, Profile& profile) {
  ProfileGaps& gaps = profile.gaps;
  gaps.loops = "VTune keeps no machine code, which the analysis of loops needs.";
  if (result.regions.empty())
    gaps.regions = "VTune traced no OpenMP region; it does so only with Intel's or LLVM's runtime.";
  if (is_absent(result.elapsed_s)) gaps.elapsed = "The result does not say how long the collection took.";
  if (result.is_report) add_report_gaps(result, profile);
  if (!result.counted_event.empty())
    gaps.seconds = fmt::format("VTune counted {}, which are not seconds.", result.counted_event);
  if (result.is_empty) {
    gaps.time = gaps.seconds = gaps.all_threads = gaps.categories = "The result has no samples.";
    profile.diagnostics.add(Severity::warning, "no_samples",
                            "the result has no samples; VTune's collection log may say why");
  }
  if (result.paused_s > 0) {
    profile.diagnostics.add(
        Severity::note, "paused",
        fmt::format(
            "the collection was paused for {:.3f} s. Samples from that time count nowhere, but the total "
            "time and the CPU usage include it, as in VTune",
            result.paused_s));
  }
}

void add_vtune_summary(const vtune::Result& result, Profile& profile) {
  std::map<std::string, std::string>& summary = profile.summary = result.summary;
  summary.try_emplace("measured_by", "Intel VTune");
  summary["analysed_by"] = program_version();
  if (result.cpus > 0) summary["logical_cpus"] = std::to_string(result.cpus);

  if (profile.working_threads > 0) summary["threads"] = std::to_string(profile.working_threads);
  if (result.is_report || result.is_empty) return;
  summary["processes"] = std::to_string(profile.ranks);
  summary["helper_threads"] = std::to_string(std::ssize(profile.threads) - profile.working_threads);
}

/// Where a summary prints a figure without the rows to compute it from, that is the figure.
Table with_printed_values(std::vector<MetricRow> metrics) {
  for (MetricRow& row : metrics) {
    if (is_absent(row.value) && std::isfinite(row.reported))
      row = {.run = row.run, .metric = row.metric, .value = row.reported, .reported = row.reported};
  }
  return metrics;
}

Table effective_usage_table(const vtune::Result& result, const HotspotOptions& options) {
  std::vector<EffectiveUsageRow> rows;
  std::map<UsageClass, double> times = result.effective_by_usage;
  const int cpus = options.cpus > 0 ? options.cpus : result.cpus;
  if (cpus > 0 && !result.usage.empty() && !result.is_empty && result.counted_event.empty()) {
    std::vector<vtune::Span> spans(result.usage.size());
    std::ranges::transform(result.usage, spans.begin(), &vtune::UsageSpan::span);
    for (std::size_t index = 0; const double time : effective_time_in(result, spans))
      times[usage_class(result.usage[index++].level, cpus, options.thresholds)] += time;
  }
  for (std::size_t usage = 0; usage < usage_class_names.size() && !times.empty(); ++usage)
    rows.push_back({.class_ = std::string(usage_class_names[usage]),
                    .effective_s = times[static_cast<UsageClass>(usage)] * vtune::seconds_per_ns});
  return rows;
}

Tables marked_tables(const std::string& run, const vtune::Result& result, const HotspotOptions& options) {
  SampledRun marked;
  for (const auto& [domain, task, time] : result.marks) {
    const auto ns = static_cast<std::uint64_t>(time);
    (task.empty() ? marked.probed.frames[domain][duration_bin(ns)] : marked.probed.tasks[{domain, task}]) +=
        Durations::of_one(ns);
  }
  return probe_tables(run, marked, {}, options);
}

Table exported_rows_table(const vtune::Result& result) {
  std::vector<ExportedRow> rows;
  for (const auto& [name, time] : result.groups)
    rows.push_back({.grouping = result.grouping,
                    .name = name,
                    .cpu_s = result.counted_event.empty() ? time * vtune::seconds_per_ns : absent});
  return rows;
}

}  // namespace

std::vector<RunInput> find_vtune_runs(const fs::path& path) {
  if (const fs::path folder = vtune::result_folder_of(path); !folder.empty()) {
    return {{.name = folder.filename().string(),
             .path = path.string(),
             .parts = {whole_file(folder / "sqlite-db" / "dicer.db")},
             .member = folder.string()}};
  }
  if (fs::is_directory(path)) return joined_exports_in(path);
  return vtune::report_kind(path) == ReportKind::none ? std::vector<RunInput>()
                                                      : std::vector{exported_run(path)};
}

Tables vtune_tables(const RunInput& input, const std::string& run, const VtuneSettings& settings) {
  const vtune::Result result =
      input.member.empty() ? read_exports(input) : vtune::read_result_folder(input.member);
  Profile profile = vtune_profile(result, settings.rules);
  profile.events = result.events;
  profile.reported = result.reported;
  add_vtune_gaps(result, profile);
  add_vtune_summary(result, profile);

  HotspotOptions options = settings.options;
  if (result.thresholds && !settings.overrides_thresholds) options.thresholds = *result.thresholds;
  if (result.is_report) options.stack_mode = StackMode::all;  // VTune has applied its own
  Tables tables = profile_tables(run, {input.name, input.format, input.path}, std::move(profile), options);
  tables.replace(with_printed_values(tables.rows<MetricRow>()));
  tables.add(marked_tables(run, result, options));
  for (const Table& table : {effective_usage_table(result, options), exported_rows_table(result)}) {
    if (table.size() > 0) tables.add(of_run(run, table));
  }
  return tables;
}

}  // namespace headroom
