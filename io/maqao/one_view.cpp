#include "io/maqao/one_view.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/base/error.hpp"
#include "io/maqao/rows.hpp"
#include "io/text/user_text.hpp"

namespace headroom::maqao {
namespace {

using std::filesystem::path;

constexpr std::string_view run_prefix = "run_";

path samples_folder(const path& run_folder) {
  return run_folder.parent_path() / ("lprof_npsu_" + run_folder.filename().string());
}

/// The entries of one table in the file; none if there is no such file.
Settings table_in(const path& file, const std::string& prefix) {
  Settings table;
  if (!exists(file)) return table;
  for (const auto& [key, value] : read_literals(file)) {
    if (key.starts_with(prefix)) table[key.substr(prefix.size())] = value;
  }
  return table;
}

Settings read_local_vars(const path& run_folder, const path& static_folder) {
  // Version 2.16 writes both files, and its CSV in another layout.
  for (const path& file : {run_folder / "local_vars.txt", static_folder / "local_vars.txt"}) {
    if (exists(file) && !exists(run_folder / "global_metrics.csv"))
      return table_in(file, "oneview.local_vars.");
  }
  const path file = run_folder / "local_vars.csv";
  return exists(file) && !exists(run_folder / "global_metrics.lua") ? read_pairs(file) : Settings();
}

Settings read_config(const path& run_folder) {
  try {
    Settings config = table_in(run_folder / "config.json", "config.");
    return config.empty() ? table_in(run_folder / "config.lua", "") : config;
  } catch (const InputError&) {
    // ONE View copies users' commands into it without escaping their quotes. No figure rests on it.
    return {};
  }
}

void read_thread_functions(const path& samples, OneViewRun& run) {
  const auto is_of_first_process = [&first = run.threads](const ThreadRow& thread) {
    return thread.node == first.front().node && thread.pid == first.front().pid;
  };
  if (!run.functions || std::ranges::all_of(run.threads, is_of_first_process)) return;
  std::vector<std::map<std::string, double>> of_thread;
  try {
    for (const ThreadRow& thread : run.threads) {
      std::map<std::string, double>& pct = of_thread.emplace_back();
      if (thread.samples == 0) continue;
      const path file =
          samples /
          path(fmt::format("lprof_functions_{}_{}_{}.csv", thread.node, thread.pid, thread.tid)).filename();
      if (std::error_code ignored; !exists(file, ignored)) return;
      double listed_pct = 0;  // each row is rounded to a hundredth
      for (const FunctionRow& function : read_functions(file)) {
        pct[function.key] += function.self_pct;
        listed_pct += function.self_pct + 0.005;
      }
      if (listed_pct < 99)
        throw InputError("the rows of {} hold only {:.0f}% of its samples", file.string(), listed_pct);
    }
    run.function_pct_of_thread = std::move(of_thread);
  } catch (const InputError& error) {
    run.damaged_thread_file = error.what();
  }
}

}  // namespace

bool is_run_folder(const path& folder) {
  if (!folder.filename().string().starts_with(run_prefix)) return false;
  return exists(folder / "global_metrics.csv") || exists(folder / "global_metrics.lua") ||
         exists(folder / "lprof_categorization.csv") || exists(samples_folder(folder));
}

Settings read_global_metrics(const path& run_folder) {
  const path file = run_folder / "global_metrics.csv";
  return exists(file) ? read_pairs(file) : table_in(run_folder / "global_metrics.lua", "_report.metrics.");
}

OneViewRun read_run(const path& run_folder) {
  const path samples = samples_folder(run_folder);
  const path static_folder = run_folder.parent_path().parent_path() / "static_data";
  OneViewRun run{read_global_metrics(run_folder), read_local_vars(run_folder, static_folder),
                 read_config(run_folder)};
  run.analysed_at = text_in(read_local_vars(run_folder.parent_path() / "run_0", static_folder), "timestamp");
  for (const path& folder : {run_folder, samples}) {
    if (const path file = folder / "lprof_categorization.csv"; run.threads.empty() && exists(file)) {
      ThreadRows rows = read_threads(file);
      run.threads = std::move(rows.threads);
      run.whole_run = rows.whole_run;
    }
  }
  if (const path file = samples / "lprof_functions.csv"; exists(file)) run.functions = read_functions(file);
  read_thread_functions(samples, run);
  if (const path file = samples / "lprof_loops.csv"; exists(file)) {
    run.loops = read_loops(file);
    for (LoopRow& loop : *run.loops) {
      const path model =
          static_folder / "cqa" / path(fmt::format("{}_{}_cqa.csv", loop.module, loop.id)).filename();
      if (exists(model)) loop.model = read_loop_model(model);
    }
  }
  if (const path file = static_folder / "sources" / "compilation_options.csv"; exists(file))
    run.units = read_units(file);
  if (const path file = run_folder.parent_path() / "run_0" / "scala_app.csv"; exists(file))
    run.scaling = read_scaling(file, parse_number(run_folder.filename().string().substr(run_prefix.size())));
  return run;
}

double number_in(const Settings& settings, const std::string& key) {
  std::string text = text_in(settings, key);
  std::ranges::replace(text, ',', '.');
  return parse_number(text);
}

std::string text_in(const Settings& settings, const std::string& key) {
  const auto found = settings.find(key);
  return found == settings.end() ? "" : found->second;
}

}  // namespace headroom::maqao
