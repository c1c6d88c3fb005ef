#include "stages/gpu_runs.hpp"

#include <algorithm>
#include <set>

#include "analysis/gpu/gpu_tables.hpp"
#include "analysis/model/diagnostics.hpp"
#include "analysis/model/error.hpp"
#include "io/gpu/nsys_sqlite.hpp"
#include "io/paraver/prv_header.hpp"
#include "stages/discover.hpp"
#include "stages/gpu_clock.hpp"

namespace headroom {
namespace {

namespace fs = std::filesystem;

GpuSessions sessions_of_run(const RunInput& input) {
  constexpr int deepest_folder = 2;  // gpu/HOST/PID_kernel_trace.csv
  const fs::path path = input.path;
  if (input.format == gpu_format) return find_gpu_sessions(path, 0);
  if (fs::is_directory(path)) return find_gpu_sessions(path, deepest_folder);
  // A folder with one perf.data is that file's run.
  if (path.filename() == "perf.data") return find_gpu_sessions(fs::absolute(path).parent_path(), 0);
  return {};
}

/// Takes in the sessions of one run, and keeps what went wrong with them.
class GpuGatherer {
 public:
  GpuGatherer(const RunInput& input, const std::string& id, const Tables& tables)
      : stands_alone_(input.format == gpu_format),
        clock_(input, id, tables),
        run_{id, tables.rows("runs").front().text("doubt"), metric_value(tables, id, "elapsed_s")} {}

  void add(const GpuSessions& found) {
    for (const fs::path& report : found.unexported) {
      diagnostics_.add(
          Severity::warning, "gpu_not_exported",
          fmt::format("{0} is left out; export it with 'nsys export --type sqlite {0}'", report.string()));
      run_.has_all_captures = false;
    }
    for (const GpuSession& session : found.sessions) {
      if (!stands_alone_ || session.format() != gpu::Format::nsys_sqlite) continue;
      if (const auto start_ns = gpu::nsys_start_unix_ns(session.path()))
        clock_.start_no_later_than(*start_ns);
    }
    for (const GpuSession& session : found.sessions) add(session, found.sessions.size() == 1);
  }

  Tables tables() const {
    if (stands_alone_ && usage_.tracks().empty())
      throw InputError("{}", diagnostics_.table().rows().front().text("message"));
    Tables tables = usage_.tracks().empty() ? Tables() : gpu_tables(usage_, run_);
    tables.add(of_run(run_.id, diagnostics_.table()));
    return tables;
  }

 private:
  void add(const GpuSession& session, bool is_only_one) {
    GpuCapture capture{.name = session.name};
    try {
      for (const auto& [path, format] : session.files) gpu::read_into(path, format, capture);
    } catch (const InputError& error) {
      diagnostics_.add(Severity::warning, "gpu_unreadable", error.what());
      run_.has_all_captures = false;
      return;
    }
    const std::string file = session.path().string();
    if (capture.operations.empty()) {
      diagnostics_.add(Severity::note, "gpu_empty",
                       file + " holds no kernel or copy; was CUDA or HIP traced?");
      return;
    }
    if (repeats_a_database(session, capture)) return;

    GpuClock::Tie tie = clock_.tie(session, capture);
    if (stands_alone_ && is_only_one && !tie.run_start_ns)
      tie.run_start_ns = session.format() == gpu::Format::nsys_csv ? 0 : extent_of(capture).begin_ns;
    if (tie.is_of_another_launch) run_.elapsed_s = absent;
    if (!tie.run_start_ns) {
      diagnostics_.add(tie.is_of_another_launch ? Severity::warning : Severity::note,
                       tie.is_of_another_launch ? "gpu_other_launch" : "gpu_own_clock",
                       fmt::format("{} cannot be tied to the run's clock: {}. Its rows of the timeline start "
                                   "at its first operation, and do not line up with the others",
                                   file, tie.obstacle));
    }
    usage_.add(capture, tie.run_start_ns);
  }

  /// Knows a CSV that was made from one of the databases, whatever it is called, by its first operation.
  bool repeats_a_database(const GpuSession& session, const GpuCapture& capture) {
    if (session.format() == gpu::Format::nsys_csv) {
      const GpuOperation first = std::ranges::min(capture.operations, {}, &GpuOperation::begin_ns);
      return first_of_each_name_.contains({first.begin_ns, first.end_ns});
    }
    std::vector<std::pair<std::int64_t, std::int64_t>> firsts(capture.names.values().size(), {INT64_MAX, 0});
    for (const GpuOperation& each : capture.operations)
      firsts[each.name] = std::min(firsts[each.name], {each.begin_ns, each.end_ns});
    first_of_each_name_.insert(firsts.begin(), firsts.end());
    return false;
  }

  bool stands_alone_;
  GpuClock clock_;
  GpuRun run_;
  GpuUsage usage_;
  Diagnostics diagnostics_;
  std::set<std::pair<std::int64_t, std::int64_t>> first_of_each_name_;
};

}  // namespace

std::vector<RunInput> find_gpu_runs(const fs::path& path) {
  if (!fs::exists(path)) return {};
  const std::vector<GpuSession> sessions = find_gpu_sessions(path, 0).sessions;
  if (sessions.empty()) return {};
  if (!fs::is_directory(path)) return {{.name = sessions.front().name, .path = path.string()}};
  const auto may_be_a_run = [](const fs::path& entry) {
    return fs::is_directory(entry) || paraver::is_trace(entry);
  };
  if (std::ranges::any_of(entries_by_name(path), may_be_a_run)) return {};
  return {{.name = fs::canonical(path).filename().string(), .path = path.string()}};
}

Tables gpu_run_tables(const RunInput& input, const std::string& id) {
  const auto sessions = static_cast<int>(sessions_of_run(input).sessions.size());
  constexpr int unknown_threads = -1;
  Tables tables;
  tables.add(runs_table(id, {input.name, input.format, input.path, sessions, unknown_threads}));
  return tables;
}

void add_gpu_work(const RunInput& input, const std::string& id, Tables& tables) {
  const GpuSessions found = sessions_of_run(input);
  if (found.sessions.empty() && found.unexported.empty()) return;
  GpuGatherer gatherer(input, id, tables);
  gatherer.add(found);
  tables.add(gatherer.tables());
}

}  // namespace headroom
