#include "io/maqao/importer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/runs/metrics.hpp"
#include "analysis/runs/results.hpp"
#include "io/file/paths.hpp"
#include "io/maqao/profile.hpp"

namespace headroom::maqao {
namespace {

struct MaqaoKey {
  MetricName metric;
  const char* key;
};
constexpr MaqaoKey maqao_key_of_metric[] = {
    {"elapsed_s", "application_time"},
    {"profiled_s", "profiled_time"},
    {"loops_pct", "loops_time"},
    {"innermost_loops_pct", "innerloops_time"},
    {"user_code_pct", "user_time"},
    {"compile_options_pct", "compilation_options"},
    {"array_access_pct", "array_access_efficiency"},
    {"speedup_no_runtime", "speedup_if_perfect_MPI_OMP_PTHREAD"},
    {"speedup_balanced", "speedup_if_perfect_MPI_OMP_PTHREAD_LOAD_DISTRIBUTION"},
    {"speedup_omp_balanced", "speedup_if_perfect_openmp"},
    {"loops80_omp_balanced", "nb_loops_80_if_perfect_openmp"},
    {"speedup_flow", "flow_complexity"},
    {"speedup_no_scalar_int", "speedup_if_clean"},
    {"loops80_no_scalar_int", "nb_loops_80_if_clean"},
    {"speedup_fp_vector", "speedup_if_fp_vect"},
    {"loops80_fp_vector", "nb_loops_80_if_fp_vect"},
    {"speedup_full_vector", "speedup_if_fully_vectorised"},
    {"loops80_full_vector", "nb_loops_80_if_fully_vect"},
    {"speedup_fp_only", "speedup_if_FP_only"},
    {"loops80_fp_only", "nb_loops_80_if_FP_only"}};

constexpr std::pair<const char*, const char*> maqao_key_of_summary_row[] = {
    {"timestamp", "timestamp"},
    {"architecture", "architecture"},
    {"micro_architecture", "uarchitecture"},
    {"model_name", "cpui_model_name"},
    {"cache_size", "cpui_cache_size"},
    {"os_version", "os_version"},
    {"analysis_architecture", "cqa_arch"},
    {"analysis_micro_architecture", "cqa_uarch"},
    {"frequency_driver", "driver_frequency"},
    {"frequency_governor", "scaling_governor"},
    {"huge_pages", "huge_pages"},
    {"sockets", "sockets"},
    {"cores_per_socket", "cpui_cpu_cores"}};

std::size_t helper_count(const Profile& profile) {
  return static_cast<std::size_t>(std::ranges::count(profile.threads, false, &ThreadProfile::is_working));
}

/// MAQAO's own figures, and why some are not ours.
void add_maqao_figures(const OneViewRun& run, Profile& profile, RunInfo& info) {
  for (const auto& [metric, key] : maqao_key_of_metric) {
    ReportedFigure& figure = profile.reported[std::string(metric->name)];
    figure.value = number_in(run.global_metrics, key);
    if (metric->name == "compile_options_pct") {
      figure.code = DiagnosticCode("reported_options");
      figure.explanation =
          "MAQAO's compilation options score counts unrecorded flags as missing, and knows each "
          "function's flags; headroom scores the flags that the folder lists, by source file";
    } else if (metric->name.starts_with("loops80")) {
      figure.code = DiagnosticCode("reported_loop_count");
      figure.explanation =
          "MAQAO counts the loops that give 80% of a speedup on a rounded curve, so its count can be one off";
    }
  }
  if (run.scaling)
    profile.reported_scaling = {run.scaling->reference_s, run.scaling->speedup, 1 / run.scaling->efficiency};
  if (helper_count(profile) == 0) return;
  info.diagnostics.add(
      Severity::note, "reported_helper_threads",
      "MAQAO counts idle helper threads, such as those of an MPI library, as workers. That overstates "
      "the gain from a perfect load distribution and distorts the scalability gap, so headroom leaves "
      "them out",
      helper_count(profile));
}

std::string maqao_application(const Settings& config, const Profile& profile) {
  constexpr std::string_view placeholder = "<executable>";
  std::string program = text_in(config, "executable");
  for (const FunctionProfile& function : profile.functions) {
    if (program.empty() && function.place.category == Category::binary) program = function.place.module;
  }
  std::string command = text_in(config, "run_command");
  const std::size_t at = command.find(placeholder);
  return at == std::string::npos ? program : command.replace(at, placeholder.size(), program);
}

void add_maqao_machine(const OneViewRun& run, std::map<std::string, std::string>& summary) {
  for (const auto& [row, key] : maqao_key_of_summary_row) {
    if (const std::string value = text_in(run.local_vars, key); value != "NA" && value != "0")
      summary[row] = value;
  }
  if (const double kilohertz = number_in(run.local_vars, "max_frequency"); kilohertz > 0)
    summary["max_frequency"] = fmt::format("{:.3g} GHz", kilohertz / 1e6);
  if (const double threads = number_in(run.local_vars, "threads_per_core"); threads > 0)
    summary["hyperthreading"] = threads > 1 ? "on" : "off";
  std::set<std::string> nodes;
  for (const ThreadRow& thread : run.threads) nodes.insert(thread.node);
  summary["machine"] = node_list_text(nodes);
}

void add_maqao_summary(const OneViewRun& run, const Profile& profile, RunInfo& info) {
  std::map<std::string, std::string>& summary = info.summary;
  add_maqao_machine(run, summary);
  summary["experiment_name"] = text_in(run.config, "experiment_name");
  summary["comments"] = text_in(run.config, "comments");
  summary["application"] = maqao_application(run.config, profile);
  const std::string type = text_in(run.global_metrics, "experiment_type");
  summary["experiment_type"] = type.substr(0, type.find_last_not_of("; ") + 1);
  if (run.scaling) summary["scaling"] = run.scaling->is_weak ? "weak" : "strong";
  const auto unit = std::ranges::max_element(profile.units, {}, &UnitProfile::self);
  if (unit != profile.units.end() && !unit->unit.flags.empty())
    summary["compilation_options"] =
        fmt::format("{}: {} {}", unit->module, unit->unit.compiler, unit->unit.flags);
  summary["measured_by"] = "MAQAO " + text_in(run.local_vars, "maqao_version");
}

class MaqaoImporter : public Importer {
 public:
  MaqaoImporter() : Importer({"maqao", "a result folder of MAQAO ONE View", Content::profile}) {}

  std::vector<RunInput> detect(const std::filesystem::path& path) override {
    if (!is_directory(path)) return {};
    const std::filesystem::path folder = canonical(path);
    const bool is_one_run = is_run_folder(folder);
    if (!is_one_run && !is_directory(folder / "shared")) return {};
    std::vector<RunInput> runs;
    for (const auto& run_folder : is_one_run ? std::vector{folder} : entries_by_name(folder / "shared")) {
      if (!is_run_folder(run_folder)) continue;
      const std::string name = text_in(read_global_metrics(run_folder), "__name");
      runs.push_back({.name = name.empty() ? run_folder.filename().string() : name,
                      .path = path.string(),
                      .member = run_folder.string()});
    }
    if (runs.size() == 1 && !is_one_run) runs.front().name = folder.filename().string();
    return runs;
  }

  void read(const RunInput& run, const InputPart&, Measurement& into) override {
    const OneViewRun source = read_run(run.member);
    convert_run(source, into);
    add_maqao_figures(source, *into.profile, into.info);
    add_maqao_summary(source, *into.profile, into.info);
  }
};

}  // namespace

std::unique_ptr<Importer> importer() { return std::make_unique<MaqaoImporter>(); }

}  // namespace headroom::maqao
