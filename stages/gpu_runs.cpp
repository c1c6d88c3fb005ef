#include "stages/gpu_runs.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "analysis/base/diagnostics.hpp"
#include "analysis/base/error.hpp"
#include "analysis/gpu/gpu_tables.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/runs/rows.hpp"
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
        run_{id, tables.rows<RunRow>().front().doubt, metric_value(tables, id, "elapsed_s")} {}

  void add(const GpuSessions& found) {
    for (const fs::path& report : found.unexported) {
      diagnostics_.add(
          Severity::warning, "gpu_not_exported",
          fmt::format("{0} is left out; export it with 'nsys export --type sqlite {0}'", report.string()));
      run_.has_all_captures = false;
    }
    for (const GpuSession& session : found.sessions) {
      if (stands_alone_) note_start(session);
    }
    for (const GpuSession& session : found.sessions) add(session, found.sessions.size() == 1);
  }

  /// A file that is empty or cannot be read counts as one.
  int processes() const { return process_count_; }

  Tables tables() const {
    if (stands_alone_ && usage_.tracks().empty())
      throw InputError("{}", diagnostics_.table().rows<DiagnosticRow>({0}).front().message);
    Tables tables = usage_.tracks().empty() ? Tables() : gpu_tables(usage_, run_);
    tables.add(of_run(run_.id, diagnostics_.table()));
    return tables;
  }

 private:
  /// Without a recording, Nsight's sessions share the wall clock, and ROCm's processes that of their node.
  void note_start(const GpuSession& session) {
    if (session.format() == gpu::Format::nsys_sqlite) {
      if (const auto start_ns = gpu::nsys_start_unix_ns(session.path()))
        clock_.start_no_later_than(*start_ns);
      has_nsys_database_ = true;
    }
    if (session.format() != gpu::Format::rocpd) return;
    try {
      for (const auto& [guid, capture] : gpu::read_captures(session.files)) {
        if (capture.host.empty()) continue;
        std::int64_t& first_ns = first_ns_of_host_.try_emplace(capture.host, INT64_MAX).first->second;
        first_ns = std::min(first_ns, extent_of(capture).begin_ns);
      }
    } catch (const InputError&) {
      return;  // add() reports it
    }
  }

  void add(const GpuSession& session, bool is_only_one) {
    gpu::CapturesByGuid captures;
    try {
      captures = gpu::read_captures(session.files);
    } catch (const InputError& error) {
      diagnostics_.add(Severity::warning, "gpu_unreadable", error.what());
      ++process_count_;
      run_.has_all_captures = false;
      return;
    }
    if (captures.empty()) {
      ++process_count_;
      diagnostics_.add(Severity::note, "gpu_empty",
                       session.path().string() + " holds no kernel or copy; was CUDA or HIP traced?");
    }
    for (std::size_t number = 0; auto& [guid, capture] : captures) {
      capture.name = captures.size() == 1 ? session.name : fmt::format("{} #{}", session.name, ++number);
      if (!was_read_before(session, guid, capture))
        add(session, capture, is_only_one && captures.size() == 1);
    }
  }

  void add(const GpuSession& session, const GpuCapture& capture, bool is_only_one) {
    ++process_count_;
    GpuClock::Tie tie = clock_.tie(session, capture);
    const bool has_node_start = first_ns_of_host_.contains(capture.host);
    const std::int64_t first_ns =
        has_node_start ? first_ns_of_host_.at(capture.host) : extent_of(capture).begin_ns;
    const bool has_only_clock =
        is_only_one || (has_node_start && first_ns_of_host_.size() == 1 && !has_nsys_database_);
    if (stands_alone_ && has_only_clock && !tie.run_start_ns)
      tie.run_start_ns = session.format() == gpu::Format::nsys_csv ? 0 : first_ns;
    if (tie.is_of_another_launch) run_.elapsed_s = absent;
    if (!tie.run_start_ns) {
      diagnostics_.add(
          tie.is_of_another_launch ? Severity::warning : Severity::note,
          tie.is_of_another_launch ? "gpu_other_launch" : "gpu_own_clock",
          fmt::format("{} cannot be tied to the run's clock: {}. Its rows of the timeline start "
                      "at {} first operation, and do not line up with the others",
                      session.path().string(), tie.obstacle, has_node_start ? "its node's" : "its"));
    }
    usage_.add(capture, tie.run_start_ns.value_or(first_ns), tie.run_start_ns.has_value());
  }

  /// Knows by its first operation a CSV that was made from one of the databases, and a process that was
  /// merged into another file, whatever they are called.
  bool was_read_before(const GpuSession& session, const std::string& guid, const GpuCapture& capture) {
    std::vector<std::pair<std::int64_t, std::int64_t>> firsts(capture.names.values().size(), {INT64_MAX, 0});
    for (const GpuOperation& each : capture.operations)
      firsts[each.name] = std::min(firsts[each.name], {each.begin_ns, each.end_ns});
    const auto first = std::ranges::min(firsts);
    if (!guid.empty() && !processes_.emplace(guid, capture.host, first).second) return true;
    if (!gpu::is_database(session.format())) return first_of_each_name_.contains(first);
    first_of_each_name_.insert(firsts.begin(), firsts.end());
    return false;
  }

  bool stands_alone_;
  GpuClock clock_;
  GpuRun run_;
  GpuUsage usage_;
  Diagnostics diagnostics_;
  int process_count_ = 0;
  bool has_nsys_database_ = false;
  std::map<std::string, std::int64_t> first_ns_of_host_;
  std::set<std::pair<std::int64_t, std::int64_t>> first_of_each_name_;
  std::set<std::tuple<std::string, std::string, std::pair<std::int64_t, std::int64_t>>> processes_;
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
  const auto run_of = [&](int ranks) {
    constexpr int unknown_threads = -1;
    Tables tables;
    tables.add(runs_table(id, {input.name, input.format, input.path, ranks, unknown_threads}));
    return tables;
  };
  GpuGatherer gatherer(input, id, run_of(0));
  gatherer.add(sessions_of_run(input));
  Tables tables = run_of(gatherer.processes());
  tables.add(gatherer.tables());
  return tables;
}

void add_gpu_work(const RunInput& input, const std::string& id, Tables& tables) {
  if (input.format == gpu_format) return;
  const GpuSessions found = sessions_of_run(input);
  if (found.sessions.empty() && found.unexported.empty()) return;
  GpuGatherer gatherer(input, id, tables);
  gatherer.add(found);
  tables.add(gatherer.tables());
}

}  // namespace headroom
