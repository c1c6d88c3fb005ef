#include "io/vtune/importer.hpp"

#include <algorithm>

#include "analysis/base/error.hpp"
#include "io/binary/symbol_origins.hpp"
#include "io/file/paths.hpp"
#include "io/text/user_text.hpp"
#include "io/vtune/result.hpp"

namespace headroom::vtune {
namespace {

namespace fs = std::filesystem;

InputPart whole_file(const fs::path& file) {
  return {file.string(), fs::exists(file) ? fs::file_size(file) : 0};
}

RunInput exported_run(const fs::path& file) {
  RunInput run{.name = file.stem().string(), .path = file.string(), .files = {whole_file(file)}};
  std::string stem = file.stem().string();
  constexpr std::string_view word = "hotspots";
  const std::size_t at = stem.rfind(word);
  if (at == std::string::npos || report_kind(file) != ReportKind::table) return run;
  stem.replace(at, word.size(), "summary");
  for (const char* extension : {".csv", ".tsv", ".txt"}) {
    const fs::path summary = file.parent_path() / (stem + extension);
    if (run.files.size() == 1 && report_kind(summary) == ReportKind::summary)
      run.files.push_back(whole_file(summary));
  }
  return run;
}

/// The runs of a folder of reports in which a summary belongs to a table. For any other folder there are
/// none, so that discovery looks at its files one by one.
std::vector<RunInput> joined_exports_in(const fs::path& folder) {
  std::vector<RunInput> tables;
  std::vector<RunInput> summaries;
  for (const fs::path& entry : entries_by_name(folder)) {
    if (fs::is_directory(entry)) return {};
    if (const ReportKind kind = report_kind(entry); kind != ReportKind::none)
      (kind == ReportKind::table ? tables : summaries).push_back(exported_run(entry));
  }
  if (tables.size() == 1 && summaries.size() == 1) {
    return {{.name = fs::canonical(folder).filename().string(),
             .path = folder.string(),
             .files = {tables.front().files.front(), summaries.front().files.front()}}};
  }
  const auto joined = std::erase_if(summaries, [&](const RunInput& summary) {
    return std::ranges::any_of(
        tables, [&](const RunInput& table) { return table.files.back().path == summary.path; });
  });
  if (joined == 0) return {};
  std::ranges::move(summaries, std::back_inserter(tables));
  return tables;
}

Result read_exports(const RunInput& input) {
  Result result;
  for (const InputPart& part : input.files) {
    const auto read = report_kind(part.path) == ReportKind::table ? read_report_table : read_summary;
    read(part.path, read_user_text(part.path), result);
  }
  if (input.files.size() == 1 || !result.reported.contains("cpu_s") || !result.counted_event.empty())
    return result;
  double table_s = 0;
  for (const Sample& sample : result.samples) table_s += sample.time * seconds_per_ns;
  if (const double summary_s = result.reported.at("cpu_s");
      std::abs(table_s - summary_s) > 0.02 * summary_s + 0.01) {
    throw InputError(
        "{} has {:.3f} s of CPU time, but its summary {} has {:.3f} s. Export both whole and from one "
        "result, or move the summary away",
        input.files[0].path, table_s, input.files[1].path, summary_s);
  }
  return result;
}

void add_report_gaps(const Result& result, Profile& profile, RunInfo& info) {
  ProfileGaps& gaps = profile.gaps;
  gaps.threads = gaps.all_threads =
      "VTune's reports do not give the time of each thread; its result folders do.";
  gaps.regions = "VTune's reports do not give OpenMP regions; its result folders do.";
  if (is_absent(result.elapsed_s))
    info.elapsed_gap =
        "This report of VTune has no elapsed time. Analyse its result folder, or put its summary beside it.";
  if (result.samples.empty() && !result.is_empty)
    gaps.time = gaps.seconds = "VTune's summary has no table of functions.";
  double all = 0;
  double unplaced = 0;
  for (const Sample& sample : result.samples) {
    all += sample.time;
    if (result.frames[result.sites[sample.site].charged].place.module == unknown_module)
      unplaced += sample.time;
  }
  if (result.frames.empty() || !result.groups.empty() || 2 * unplaced > all)
    gaps.categories = "The report does not name the modules of most of the time.";
  if (result.groups.empty()) return;
  info.diagnostics.add(
      Severity::warning, "not_by_function",
      fmt::format("the report is grouped by {}, so it has no functions, and its rows are in the table "
                  "exported_rows; export it with '-group-by function'",
                  result.grouping));
}

void add_vtune_gaps(const Result& result, Profile& profile, RunInfo& info) {
  ProfileGaps& gaps = profile.gaps;
  gaps.loops = "VTune keeps no machine code, which the analysis of loops needs.";
  if (result.regions.empty())
    gaps.regions = "VTune traced no OpenMP region; it does so only with Intel's or LLVM's runtime.";
  if (is_absent(result.elapsed_s)) info.elapsed_gap = "The result does not say how long the collection took.";
  if (result.is_summed) add_report_gaps(result, profile, info);
  if (!result.counted_event.empty())
    gaps.seconds = fmt::format("VTune counted {}, which are not seconds.", result.counted_event);
  if (result.is_empty) {
    gaps.time = gaps.seconds = gaps.all_threads = gaps.categories = "The result has no samples.";
    info.diagnostics.add(Severity::warning, "no_samples",
                         "the result has no samples; VTune's collection log may say why");
  }
  if (result.paused_s > 0) {
    info.diagnostics.add(
        Severity::note, "paused",
        fmt::format(
            "the collection was paused for {:.3f} s. Samples from that time count nowhere, but the total "
            "time and the CPU usage include it, as in VTune",
            result.paused_s));
  }
}

class VtuneImporter : public Importer {
 public:
  VtuneImporter() : Importer({"vtune", "a result folder or an exported report of VTune", Content::profile}) {}

  std::vector<RunInput> detect(const fs::path& path) override {
    if (const fs::path folder = result_folder_of(path); !folder.empty()) {
      return {{.name = folder.filename().string(),
               .path = path.string(),
               .files = {whole_file(folder / "sqlite-db" / "dicer.db")},
               .member = folder.string()}};
    }
    if (fs::is_directory(path)) return joined_exports_in(path);
    return report_kind(path) == ReportKind::none ? std::vector<RunInput>() : std::vector{exported_run(path)};
  }

  /// VTune attributed the time of an exported report to callers itself.
  std::string_view options(const RunInput& run) const override {
    constexpr std::string_view all =
        "call-stack-mode rules inline-mode loop-mode usage-thresholds frame-thresholds cpus";
    return run.member.empty() ? all.substr(all.find("rules")) : all;
  }

  void read(const RunInput& run, const InputPart&, Measurement& into) override {
    Result result = run.member.empty() ? read_exports(run) : read_result_folder(run.member);
    for (Frame& frame : result.frames) {
      FunctionPlace& place = frame.place;
      if (place.origin.parameters.empty()) place.origin.parameters = parameters_of(place.symbol);
      place.origin.file = place.source.file;
    }
    if (result.is_summed) into.system.ranks = 1;
    if (result.is_summed && result.thread_count > 0) into.system.working_threads = result.thread_count;
    RunInfo& info = into.info;
    Profile& profile = into.profile.emplace();
    info.elapsed_s = result.elapsed_s;
    profile.paused_s = std::fmax(result.paused_s, 0);
    profile.seconds_per_unit = result.counted_event.empty() ? seconds_per_ns : absent;
    profile.usage.cpus = result.cpus;
    profile.events = result.events;
    for (const auto& [metric, value] : result.reported)
      profile.reported[metric] = {.value = value, .can_stand_in = true};
    info.diagnostics = result.diagnostics;
    info.summary = result.summary;
    info.summary.try_emplace("measured_by", "Intel VTune");
    if (result.cpus > 0) info.summary["logical_cpus"] = std::to_string(result.cpus);
    add_vtune_gaps(result, profile, info);
    into.named_samples = std::move(result);
  }
};

}  // namespace

std::unique_ptr<Importer> importer() { return std::make_unique<VtuneImporter>(); }

}  // namespace headroom::vtune
