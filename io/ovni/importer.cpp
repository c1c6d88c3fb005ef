#include "io/ovni/importer.hpp"

#include <algorithm>

#include "io/importer/trace_importer.hpp"
#include "io/ovni/replay.hpp"
#include "io/paraver/importer.hpp"

namespace headroom::ovni {
namespace {

/// The `member` of a run that is a folder of streams, and not the emulator's trace.
constexpr const char* raw_member = "raw";

constexpr paraver::TypeMark emulator_marks[]{{"CPU: PID of the RUNNING", 60},
                                             {"Flushing ovni buffer", type::flush},
                                             {"nOS-V subsystem", type::nosv_subsystem}};

/// libovni calls every trace "ovni", and ovniemu its own "cpu" and "thread", so the folder above names them.
std::string ovni_run_name(std::filesystem::path folder) {
  folder = std::filesystem::canonical(folder);
  return (folder.filename() == "ovni" ? folder.parent_path() : folder).filename().string();
}

std::vector<RunInput> find_ovni_runs(const std::filesystem::path& path) {
  if (!is_trace_folder(path)) {
    std::vector<RunInput> runs = paraver::find_labelled_trace(path, emulator_marks);
    for (RunInput& run : runs) {
      if (run.name == "cpu" || run.name == "thread")
        run.name = ovni_run_name(std::filesystem::absolute(path).parent_path()) + "/" + run.name;
    }
    return runs;
  }
  std::uint64_t bytes = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(path))
    bytes += entry.is_regular_file() && entry.path().extension() != ".prv" ? entry.file_size() : 0;
  return {{.name = ovni_run_name(path),
           .path = path.string(),
           .files = {{path.string(), bytes}},
           .member = raw_member}};
}

/// The looms are the streams. Each is read twice: to survey it, and to replay it. Figures always come from
/// the CPUs' rows, so for views of threads the replay writes both kinds.
void read_raw_trace(const RunInput& run, StreamDriver& driver, Measurement& into) {
  Folder folder;
  driver.on_root([&] { folder = read_folder(run.path); });
  driver.broadcast(folder);
  const Rules rules(folder.release);
  std::vector<std::uint64_t> loom_bytes(folder.looms.size());
  std::ranges::transform(folder.looms, loom_bytes.begin(), &Loom::bytes);
  std::vector<LoomSurvey> surveys(folder.looms.size());
  Findings findings;
  driver.for_own_streams(folder.source, loom_bytes, [&](std::size_t loom) {
    surveys[loom] = survey_loom(folder, loom, rules, findings);
  });
  driver.merge(findings);

  std::vector<TracePlan> plans;
  driver.together([&] {
    plans.emplace_back(folder, rules, findings, driver.has_thread_rows ? Rows::threads : Rows::cpus);
    if (driver.has_thread_rows && driver.is_for_analysis)
      plans.emplace_back(folder, rules, findings, Rows::cpus);
  });
  into.trace = plans.front().trace;
  plans.front().select(driver.select(*into.trace));
  if (driver.is_for_analysis) into.cpus = as_cpu_trace(plans.back().trace);
  if (into.cpus) plans.back().select(into.cpus->records());
  Diagnostics replayed;
  driver.for_own_streams(folder.source, loom_bytes, [&](std::size_t loom) {
    replayed.merge(replay_loom(folder, loom, rules, std::exchange(surveys[loom], {}), plans));
  });
  for (const TracePlan& plan : plans) driver.deliver(*plan.trace);
  driver.merge(replayed);
  into.trace->diagnostics.merge(replayed);
  into.info = {.elapsed_s = into.trace->seconds(into.trace->end()), .diagnostics = into.trace->diagnostics};
}

void read_emulated_trace(const RunInput& run, StreamDriver& driver, Measurement& into) {
  if (driver.has_thread_rows) driver.together([&] { refuse_thread_rows(run.path); });
  const auto prepare = [&](Trace& trace) {
    add_type_aliases(trace.labels);
    into.cpus = as_cpu_trace(into.trace);
    return into.cpus ? into.cpus->records() : RecordSelection();
  };
  paraver::read_prv(run, driver, prepare, into);
}

class OvniImporter : public TraceImporter {
 public:
  OvniImporter() : TraceImporter({"ovni", "a raw ovni folder", Content::events}) {}

  std::vector<RunInput> detect(const std::filesystem::path& path) override { return find_ovni_runs(path); }
  std::string_view options(const RunInput&) const override { return "view rows"; }
  std::string_view default_views() const override { return "ovni ovni_runtimes"; }

  std::optional<RunInput> detect_trace(const std::filesystem::path& path) override {
    for (const std::filesystem::path& folder : {path, path / "ovni"}) {
      if (is_trace_folder(folder)) return RunInput{.path = folder.string(), .member = raw_member};
    }
    if (paraver::find_labelled_trace(path, emulator_marks).empty()) return std::nullopt;
    return RunInput{.path = path.string()};
  }

  void read_trace(const RunInput& run, StreamDriver& driver, Measurement& into) override {
    (run.member == raw_member ? read_raw_trace : read_emulated_trace)(run, driver, into);
    RunInfo& info = into.info;
    if (into.trace->is_cut_off)
      info.elapsed_gap = "Events were lost, so the run may have lasted longer than its trace.";
    if (!into.cpus) {
      info.diagnostics.add(
          Severity::note, "no_cpu_rows",
          "the trace's rows are not CPUs, so it gives no idleness and no time by task type or "
          "subsystem; give the raw folder or cpu.prv, with its .row");
    } else if (info.diagnostics.contains("unlisted_cpus")) {
      into.cpus->shares_gap = "The trace does not list all its CPUs.";
    } else if (info.diagnostics.contains("unsynchronised_clocks")) {
      into.cpus->shares_gap = "The nodes' clocks are not synchronised.";
    }
  }
};

}  // namespace

std::unique_ptr<Importer> importer() { return std::make_unique<OvniImporter>(); }

}  // namespace headroom::ovni
