#include "io/gpu/importer.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "analysis/base/error.hpp"
#include "io/file/paths.hpp"
#include "io/gpu/gpu_files.hpp"

namespace headroom::gpu {
namespace {

namespace fs = std::filesystem;

/// Reads the sessions of one run, and puts their captures on the run's clock where that can be done.
class SessionReader {
 public:
  SessionReader(Measurement& run, bool stands_alone)
      : stands_alone_(stands_alone),
        boot_unix_ns_(run.system.boot_unix_ns),
        elapsed_s_(run.info.whole_elapsed_s()),
        usage_(run.gpus.emplace()) {
    if (run.info.start_unix_ns > 0 && run.info.start_unix_ns < GpuCapture::latest_ns)
      start_unix_ns_ = run.info.start_unix_ns;
  }

  void add(const Sessions& found) {
    for (const fs::path& report : found.unexported) {
      usage_.diagnostics.add(
          Severity::warning, "gpu_not_exported",
          fmt::format("{0} is left out; export it with 'nsys export --type sqlite {0}'", report.string()));
      usage_.has_all_captures = false;
    }
    for (const Session& session : found.sessions) {
      if (stands_alone_) note_start(session);
    }
    for (const Session& session : found.sessions) add(session, found.sessions.size() == 1);
  }

  /// A file that is empty or cannot be read counts as one process.
  int processes() const { return process_count_; }

 private:
  struct Alignment {
    std::optional<std::int64_t> run_start_ns;  ///< on the capture's clock
    std::string obstacle;                      ///< why that is unknown
    bool is_of_another_launch = false;
  };

  /// Nsight counts from the start of its session, and rocprofv3 from the boot of its node. The run's start is
  /// known.
  Alignment align_by_wall_clock(const Session& session, const GpuCapture& capture) const {
    if (session.format() == Format::nsys_sqlite) {
      if (!capture.zero_unix_ns) return {.obstacle = "it does not say when its session started"};
      return {*start_unix_ns_ - *capture.zero_unix_ns};
    }
    // rocprofv3 names its folder after the host, unless it is told otherwise.
    const std::string name = !capture.host.empty()       ? capture.host
                             : boot_unix_ns_.size() == 1 ? boot_unix_ns_.begin()->first
                                                         : session.path().parent_path().filename().string();
    const auto host = boot_unix_ns_.find(name);
    if (host != boot_unix_ns_.end() && host->second > 0 && host->second < GpuCapture::latest_ns)
      return {*start_unix_ns_ - host->second};
    if (host != boot_unix_ns_.end() || boot_unix_ns_.empty())
      return {.obstacle = "it counts from its node's boot, and the run does not tell when that was"};
    if (!capture.host.empty())
      return {.obstacle = fmt::format(
                  "it counts from the boot of {}, and the run has no recording from there", name)};
    return {.obstacle =
                "it counts from a node's boot, and its folder is not named after one of the run's nodes"};
  }

  Alignment align(const Session& session, const GpuCapture& capture) const {
    // Ranks start and end apart, and the total time is only that of the longest.
    const double slack_s = 0.1 + 0.1 * elapsed_s_;
    const auto [begin_ns, end_ns] = extent_of(capture);
    if (static_cast<double>(end_ns - begin_ns) / 1e9 > elapsed_s_ + slack_s)
      return {.obstacle = "it lasts longer than the run, so it is of another launch",
              .is_of_another_launch = true};
    if (session.format() == Format::nsys_csv)
      return {.obstacle = "Nsight's CSV does not say when its session started, as its SQLite export does"};
    if (!start_unix_ns_) return {.obstacle = "the wall-clock time of the run's start is not known"};
    Alignment alignment = align_by_wall_clock(session, capture);
    if (!alignment.run_start_ns) return alignment;
    const std::int64_t run_start_ns = *alignment.run_start_ns;
    if (static_cast<double>(begin_ns - run_start_ns) / 1e9 < -slack_s ||
        static_cast<double>(end_ns - run_start_ns) / 1e9 > elapsed_s_ + slack_s)
      return {.obstacle = "it lies outside the run's time, so it is of another launch",
              .is_of_another_launch = true};
    return alignment;
  }

  /// Without a recording, Nsight's sessions share the wall clock, and ROCm's processes that of their node.
  void note_start(const Session& session) {
    if (session.format() == Format::nsys_sqlite) {
      if (const auto start_ns = nsys_start_unix_ns(session.path()))
        start_unix_ns_ = std::min(start_unix_ns_.value_or(*start_ns), *start_ns);
      has_nsys_database_ = true;
    }
    if (session.format() != Format::rocpd) return;
    try {
      for (const auto& [guid, capture] : read_captures(session.files)) {
        if (capture.host.empty()) continue;
        std::int64_t& first_ns = first_ns_of_host_.try_emplace(capture.host, INT64_MAX).first->second;
        first_ns = std::min(first_ns, extent_of(capture).begin_ns);
      }
    } catch (const InputError&) {
      return;  // add() reports it
    }
  }

  void add(const Session& session, bool is_only_one) {
    CapturesByGuid captures;
    try {
      captures = read_captures(session.files);
    } catch (const InputError& error) {
      usage_.diagnostics.add(Severity::warning, "gpu_unreadable", error.what());
      ++process_count_;
      usage_.has_all_captures = false;
      return;
    }
    if (captures.empty()) {
      ++process_count_;
      usage_.diagnostics.add(Severity::note, "gpu_empty",
                             session.path().string() + " holds no kernel or copy; was CUDA or HIP traced?");
    }
    for (std::size_t number = 0; auto& [guid, capture] : captures) {
      capture.name = captures.size() == 1 ? session.name : fmt::format("{} #{}", session.name, ++number);
      if (!was_read_before(session, guid, capture))
        add(session, capture, is_only_one && captures.size() == 1);
    }
  }

  void add(const Session& session, const GpuCapture& capture, bool is_only_one) {
    ++process_count_;
    Alignment alignment = align(session, capture);
    const bool has_node_start = first_ns_of_host_.contains(capture.host);
    const std::int64_t first_ns =
        has_node_start ? first_ns_of_host_.at(capture.host) : extent_of(capture).begin_ns;
    const bool has_only_clock =
        is_only_one || (has_node_start && first_ns_of_host_.size() == 1 && !has_nsys_database_);
    if (stands_alone_ && has_only_clock && !alignment.run_start_ns)
      alignment.run_start_ns = session.format() == Format::nsys_csv ? 0 : first_ns;
    if (alignment.is_of_another_launch) usage_.has_other_launch = true;
    if (!alignment.run_start_ns) {
      usage_.diagnostics.add(
          alignment.is_of_another_launch ? Severity::warning : Severity::note,
          alignment.is_of_another_launch ? DiagnosticCode("gpu_other_launch")
                                         : DiagnosticCode("gpu_own_clock"),
          fmt::format("{} cannot be tied to the run's clock: {}. Its rows of the timeline start "
                      "at {} first operation, and do not line up with the others",
                      session.path().string(), alignment.obstacle, has_node_start ? "its node's" : "its"));
    }
    usage_.add(capture, alignment.run_start_ns.value_or(first_ns), alignment.run_start_ns.has_value());
  }

  /// The same capture can lie in a folder twice under any names: as a database and a CSV made from it, or as
  /// a process's own file and part of a merged one. The copies are recognised by their first operation.
  bool was_read_before(const Session& session, const std::string& guid, const GpuCapture& capture) {
    std::vector<std::pair<std::int64_t, std::int64_t>> firsts(capture.names.values().size(), {INT64_MAX, 0});
    for (const GpuOperation& each : capture.operations)
      firsts[each.name] = std::min(firsts[each.name], {each.begin_ns, each.end_ns});
    const auto first = std::ranges::min(firsts);
    if (!guid.empty() && !processes_.emplace(guid, capture.host, first).second) return true;
    if (!is_database(session.format())) return first_of_each_name_.contains(first);
    first_of_each_name_.insert(firsts.begin(), firsts.end());
    return false;
  }

  bool stands_alone_;
  const std::map<std::string, std::int64_t>& boot_unix_ns_;
  double elapsed_s_;
  GpuUsage& usage_;
  std::optional<std::int64_t> start_unix_ns_;
  int process_count_ = 0;
  bool has_nsys_database_ = false;
  std::map<std::string, std::int64_t> first_ns_of_host_;
  std::set<std::pair<std::int64_t, std::int64_t>> first_of_each_name_;
  std::set<std::tuple<std::string, std::string, std::pair<std::int64_t, std::int64_t>>> processes_;
};

Sessions find_sessions_beside(const fs::path& run) {
  constexpr int deepest_folder = 2;  // gpu/HOST/PID_kernel_trace.csv
  if (fs::is_directory(run)) return find_sessions(run, deepest_folder);
  // The folder of a perf.data is taken for that of the run.
  return run.filename() == "perf.data" ? find_sessions(fs::absolute(run).parent_path(), 0) : Sessions{};
}

class GpuImporter : public Importer {
 public:
  GpuImporter()
      : Importer(
            {"gpu", "a GPU trace of Nsight Systems (SQLite, CSV) or rocprofv3 (CSV)", Content::companion}) {}

  std::vector<RunInput> detect(const fs::path& path) override {
    if (!fs::exists(path)) return {};
    const std::vector<Session> sessions = find_sessions(path, 0).sessions;
    if (sessions.empty()) return {};
    if (!fs::is_directory(path)) return {{.name = sessions.front().name, .path = path.string()}};
    const auto may_be_a_run = [](const fs::path& entry) { return fs::is_directory(entry); };
    if (std::ranges::any_of(entries_by_name(path), may_be_a_run)) return {};
    return {{.name = fs::canonical(path).filename().string(), .path = path.string()}};
  }

  void read(const RunInput& run, const InputPart&, Measurement& into) override {
    SessionReader reader(into, /*stands_alone=*/true);
    reader.add(find_sessions(run.path, 0));
    into.system.ranks = reader.processes();
    if (!into.gpus->tracks().empty()) return;
    const std::vector<DiagnosticRow> causes = into.gpus->diagnostics.rows();
    throw InputError(
        "{}", causes.empty() ? run.path + " changed while it was read; try again" : causes.front().message);
  }

  void read_beside(const RunInput& run, Measurement& into) override {
    if (!sessions_beside_.contains(run.path)) sessions_beside_[run.path] = find_sessions_beside(run.path);
    const Sessions& found = sessions_beside_.at(run.path);
    if (!found.sessions.empty() || !found.unexported.empty())
      SessionReader(into, /*stands_alone=*/false).add(found);
  }

 private:
  /// By a run's path. One folder can hold many runs, and thousands of tables that all have to be opened.
  std::map<std::string, Sessions> sessions_beside_;
};

}  // namespace

std::unique_ptr<Importer> importer() { return std::make_unique<GpuImporter>(); }

}  // namespace headroom::gpu
