#include "stages/ovni_runs.hpp"

#include "analysis/model/ovni_types.hpp"
#include "analysis/tasks/task_tables.hpp"
#include "io/ovni/folder.hpp"
#include "stages/bare_run.hpp"

namespace headroom {
namespace {

/// libovni calls every trace "ovni", and ovniemu its own "cpu" and "thread", so the folder above names them.
std::string ovni_run_name(std::filesystem::path folder) {
  folder = std::filesystem::canonical(folder);
  return (folder.filename() == "ovni" ? folder.parent_path() : folder).filename().string();
}

}  // namespace

std::vector<RunInput> find_ovni_runs(const std::filesystem::path& path) {
  if (!ovni::is_trace_folder(path)) {
    std::vector<RunInput> runs = find_paraver_runs_labelled(path, ovni::has_ovni_labels);
    for (RunInput& run : runs) {
      if (run.name == "cpu" || run.name == "thread")
        run.name = ovni_run_name(std::filesystem::absolute(path).parent_path()) + "/" + run.name;
    }
    return runs;
  }
  std::uint64_t bytes = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(path))
    bytes += entry.is_regular_file() && entry.path().extension() != ".prv" ? entry.file_size() : 0;
  return {{.name = ovni_run_name(path), .path = path.string(), .parts = {{path.string(), bytes}}}};
}

Tables ovni_run_tables(const std::string& run, const RunInput& input, const Trace& trace,
                       const tasks::CpuTimes& times) {
  BareRun bare{.elapsed_s = TimeScale(trace.unit, TimeUnit::seconds)(static_cast<double>(trace.end())),
               .diagnostics = trace.diagnostics};
  if (trace.is_cut_off)
    bare.elapsed_gap = "Events were lost, so the run may have lasted longer than its trace.";
  if (times.rows.empty()) {
    bare.diagnostics.add(Severity::note, "no_cpu_rows",
                         "the trace's rows are not CPUs, so it gives no idleness and no time by task type or "
                         "subsystem; give the raw folder or cpu.prv, with its .row");
    return bare_run_tables(run, input, bare);
  }
  bare.ranks = static_cast<int>(times.processes.size());
  bare.threads = tasks::cpu_count(trace);
  bare.summary = {{"processes", std::to_string(bare.ranks)},
                  {"cores", std::to_string(bare.threads)},
                  {"looms", std::to_string(std::ssize(times.rows) - bare.threads)}};
  Tables tables = bare_run_tables(run, input, bare);
  tables.add(tasks::task_tables(run, trace, times));
  return tables;
}

}  // namespace headroom
