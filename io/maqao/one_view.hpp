#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/model/profile.hpp"
#include "io/maqao/literals.hpp"

// The result folder of MAQAO ONE View. Run N has shared/run_N and shared/lprof_npsu_run_N; the static
// analysis in static_data serves all runs. A share ending in _pct is of the samples of all threads.

namespace headroom::maqao {

struct ThreadRow {
  std::string node;
  std::int64_t pid = 0;
  std::int64_t tid = 0;
  double seconds = 0;
  double samples = 0;
  CategoryTimes category_pct{};  ///< of this thread
};

struct ThreadRows {
  std::vector<ThreadRow> threads;
  std::optional<ThreadRow> whole_run;  ///< the row in which node, process and thread are _ALL
};

struct FunctionRow {
  FunctionPlace place;
  Texts files;  ///< all that it has lines from
  double self_pct = 0;
  std::string key;  ///< the same in the run's file and in those of its threads
};

/// What CQA, the static model, says of a loop.
struct LoopModel {
  std::uint64_t address = 0;
  double paths = absent;
  double instructions = absent;
  LoopCost cost;  ///< without array_access_pct
  std::vector<StreamCounts> streams_of_path;
};

struct LoopRow {
  std::string id;
  std::string module;
  std::string function;
  SourceSpan source;
  LoopLevel level = LoopLevel::single;
  double self_pct = 0;
  std::optional<LoopModel> model;
};

struct UnitRow {
  std::string module;
  std::string file;
  std::string options;  ///< the compiler's name, then its flags
};

/// A run in ONE View's own comparison with run 0.
struct ScalingRow {
  double reference_s = absent;
  double speedup = absent;
  double efficiency = absent;
  bool is_weak = false;
};

/// A list is nullopt if its file is missing.
struct OneViewRun {
  Settings global_metrics;
  Settings local_vars;
  Settings config;
  std::string analysed_at;  ///< the date of the experiment's first run
  std::vector<ThreadRow> threads;
  std::optional<ThreadRow> whole_run;
  std::optional<std::vector<FunctionRow>> functions;
  /// Parallel to `threads`: each function's share of that thread, by its key. Empty if the run is one
  /// process, or if a thread's file is missing or damaged.
  std::vector<std::map<std::string, double>> function_pct_of_thread;
  std::string damaged_thread_file;  ///< the error, if one is
  std::optional<std::vector<LoopRow>> loops;
  std::vector<UnitRow> units;
  std::optional<ScalingRow> scaling;
};

/// Whether this is the folder shared/run_N of a result.
bool is_run_folder(const std::filesystem::path& folder);
Settings read_global_metrics(const std::filesystem::path& run_folder);
OneViewRun read_run(const std::filesystem::path& run_folder);

/// Absent if the setting is missing or is no number, such as "Not Available".
double number_in(const Settings& settings, const std::string& key);
std::string text_in(const Settings& settings, const std::string& key);

}  // namespace headroom::maqao
