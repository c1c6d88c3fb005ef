#include "io/maqao/profile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "analysis/model/measurement.hpp"

namespace headroom::maqao {
namespace {

/// ONE View lists the options of all modules in one text: "a: options\nb: options" or "+ a: options + b:
/// ...".
std::string options_of_module(const std::string& all, const std::string& module) {
  for (const std::string& lead : {"\n" + module + ":", "+ " + module + ":"}) {
    const std::string text = "\n" + all;
    if (const std::size_t at = text.find(lead); at != std::string::npos) {
      const std::string rest = text.substr(at + lead.size());
      return rest.substr(0, std::min({rest.find('\n'), rest.find("\\n"), rest.find(" + ")}));
    }
  }
  return {};
}

CompileUnit unit_from(const std::string& file, std::string options) {
  options.erase(options.find_last_not_of(' ') + 1);
  options.insert(0, " ");
  const std::size_t flags = std::min(options.find(" -"), options.size());
  const std::size_t compiler = std::min(options.find_first_not_of(' '), flags);
  return {file, options.substr(compiler, flags - compiler),
          options.substr(std::min(flags + 1, options.size())), !file.empty()};
}

class MaqaoProfiler {
 public:
  /// ONE View keeps no build-id, but a folder has one binary, analysed once: its date stands in.
  MaqaoProfiler(const OneViewRun& run, Measurement& into)
      : run_(run),
        build_(run.analysed_at.empty() ? "" : "analysed on " + run.analysed_at),
        info_(into.info),
        system_(into.system),
        profile_(into.profile.emplace()) {}

  void convert() {
    profile_.seconds_per_unit = 1;
    info_.elapsed_s = number_in(run_.global_metrics, "application_time");
    add_threads();
    add_category_shares();
    add_functions();
    add_loops();
    add_gaps();
    add_loop_gaps();
    info_.summary["build_id"] = build_;
    std::ranges::sort(profile_.threads, {},
                      [](const ThreadProfile& row) { return std::pair(row.rank, row.tid); });
  }

 private:
  double seconds(double pct) const { return pct / 100 * total_s_; }
  std::uint64_t samples(double pct) const {
    return static_cast<std::uint64_t>(std::llround(pct / 100 * samples_));
  }

  /// MAQAO compares threads by their times, but takes shares of the run from the samples.
  void add_threads() {
    const bool uses_mpi = text_in(run_.global_metrics, "experiment_type").find("MPI") != std::string::npos;
    std::map<std::pair<std::string, std::int64_t>, Indices> threads_of_process;
    for (std::size_t index = 0; const ThreadRow& row : run_.threads) {
      threads_of_process[{row.node, row.pid}].push_back(index++);
      profile_.threads.push_back(
          {.tid = row.tid, .samples = static_cast<std::uint64_t>(std::llround(row.samples))});
      samples_ += row.samples;
    }
    for (int rank = 0; const auto& [process, indices] : threads_of_process) {
      std::vector<ThreadLoad> loads;
      for (const std::size_t index : indices) {
        const ThreadRow& row = run_.threads[index];
        profile_.threads[index].rank = rank;
        loads.push_back({.seniority = row.tid == row.pid ? 0U : 1U,
                         .time = row.seconds,
                         .samples = row.samples,
                         .io_may_be_mpi = uses_mpi});
        std::ranges::transform(row.category_pct, loads.back().category_times.begin(),
                               [&](double pct) { return pct / 100 * row.seconds; });
      }
      for (const std::size_t working : System::working_among(loads))
        profile_.threads[indices[working]].is_working = true;
      ++rank;
    }
    system_.ranks = std::max(static_cast<int>(threads_of_process.size()), 1);
    system_.working_threads =
        static_cast<int>(std::ranges::count(profile_.threads, true, &ThreadProfile::is_working));
    double working_s = 0;
    double working_samples = 0;
    for (std::size_t index = 0; index < run_.threads.size(); ++index) {
      if (!profile_.threads[index].is_working) continue;
      working_s += run_.threads[index].seconds;
      working_samples += run_.threads[index].samples;
    }
    add_thread_times(working_s / working_samples);
  }

  /// A helper's time is taken from its samples, since MAQAO's includes some of its sleep.
  void add_thread_times(double period_s) {
    for (std::size_t index = 0; index < run_.threads.size(); ++index) {
      const ThreadRow& row = run_.threads[index];
      ThreadProfile& thread = profile_.threads[index];
      const double time_s = thread.is_working ? row.seconds : row.samples * period_s;
      if (!(time_s > 0)) continue;
      CategoryTimes shares = row.category_pct;
      // The shares are rounded: the largest outside the runtimes takes up what they lack to 100.
      const double lacking = 100 - std::accumulate(shares.begin(), shares.end(), 0.0);
      double* largest = &shares[index_of(Category::others)];
      for (std::size_t category = 0; category < shares.size(); ++category) {
        if (!is_parallel_runtime(static_cast<Category>(category)) && shares[category] > *largest)
          largest = &shares[category];
      }
      *(lacking > 1 ? &shares[index_of(Category::others)] : largest) += lacking;
      std::ranges::transform(shares, thread.category_times.begin(),
                             [&](double pct) { return std::max(pct, 0.0) / 100 * time_s; });
    }
    total_s_ = profile_.total();
  }

  /// The thread rows give more digits than MAQAO's row for the whole run, but where they do not add up to
  /// that, it holds: the shares of functions and loops are of its samples too.
  void add_category_shares() {
    if (!(total_s_ > 0)) return;
    CategoryTimes& shares = profile_.category_shares.emplace();
    for (std::size_t index = 0; index < run_.threads.size(); ++index) {
      const CategoryTimes& times = profile_.threads[index].category_times;
      const double time_s = std::accumulate(times.begin(), times.end(), 0.0);
      for (std::size_t category = 0; category < shares.size() && time_s > 0; ++category)
        shares[category] += times[category] / time_s * run_.threads[index].samples / samples_;
    }
    if (!run_.whole_run || !(run_.whole_run->samples > 0)) return;
    const ThreadRow& whole = *run_.whole_run;
    double largest_gap_pct = 0;
    for (std::size_t category = 0; category < shares.size(); ++category)
      largest_gap_pct =
          std::max(largest_gap_pct, std::abs(100 * shares[category] - whole.category_pct[category]));
    constexpr double rounding_pct = 0.03;
    const double sample_gap_pct = 100 * std::abs(samples_ / whole.samples - 1);
    if (largest_gap_pct <= rounding_pct && sample_gap_pct <= 0.1) return;
    info_.diagnostics.add(
        std::max(largest_gap_pct, sample_gap_pct) > 1 ? Severity::warning : Severity::note,
        "threads_do_not_add_up",
        fmt::format("the thread rows of lprof_categorization.csv do not add up to its row _ALL: they have "
                    "{:.0f} of its {:.0f} samples, "
                    "and a share differs by up to {:.2f} points. The run's shares are those of _ALL; seconds "
                    "and the figures "
                    "that compare threads come from the thread rows",
                    samples_, whole.samples, largest_gap_pct));
    std::ranges::transform(whole.category_pct, shares.begin(), [](double pct) { return pct / 100; });
    samples_ = whole.samples;
  }

  void add_functions() {
    if (!run_.functions) return;
    std::map<std::string, std::map<int, double>> seconds_by_rank;
    for (std::size_t index = 0; index < run_.function_pct_of_thread.size(); ++index) {
      const ThreadProfile& thread = profile_.threads[index];
      const double thread_s =
          std::accumulate(thread.category_times.begin(), thread.category_times.end(), 0.0);
      for (const auto& [key, pct] : run_.function_pct_of_thread[index])
        seconds_by_rank[key][thread.rank] += pct / 100 * thread_s;
    }
    if (system_.ranks == 1 || !seconds_by_rank.empty()) {
      for (int rank = 0; rank < system_.ranks; ++rank) profile_.counted_ranks.push_back(rank);
    }
    for (const FunctionRow& row : *run_.functions) {
      FunctionProfile function{row.place, samples(row.self_pct), seconds(row.self_pct)};
      if (system_.ranks == 1) function.by_rank.add(0, function.self);
      for (const auto& [rank, time_s] : seconds_by_rank[row.key]) function.by_rank.add(rank, time_s);
      function.place.build_id = build_;
      function.place.origin.file = row.place.source.file;
      places_.emplace(std::pair(row.place.module, row.place.name), function.place);
      if (is_user_code(row.place.category)) unit_of(row).self += function.self;
      profile_.functions.push_back(std::move(function));
    }
  }

  UnitProfile& unit_of(const FunctionRow& function) {
    const std::string& module = function.place.module;
    const auto listed = std::ranges::find_if(run_.units, [&](const UnitRow& unit) {
      return unit.module == module && std::ranges::count(function.files, unit.file) > 0;
    });
    const bool is_listed = listed != run_.units.end();
    const std::string& file = is_listed ? listed->file : function.place.source.file;
    for (UnitProfile& unit : profile_.units) {
      if (unit.module == module && unit.unit.file == file) return unit;
    }
    const std::string options =
        is_listed ? listed->options
                  : options_of_module(text_in(run_.global_metrics, "compilation_flags"), module);
    return profile_.units.emplace_back(UnitProfile{module, unit_from(file, options)});
  }

  /// Of several functions with the name, the one in the loop's file, or else the first.
  FunctionPlace function_of(const LoopRow& loop) const {
    const auto [first, last] = places_.equal_range({loop.module, loop.function});
    if (first == last) return {loop.module, build_, loop.function};
    const auto own = std::find_if(
        first, last, [&](const auto& entry) { return entry.second.source.file == loop.source.file; });
    return (own == last ? first : own)->second;
  }

  void add_loops() {
    if (!run_.loops) return;
    std::set<std::pair<std::string, std::uint64_t>> addresses;
    for (const LoopRow& row : *run_.loops) {
      LoopProfile loop{.function = function_of(row),
                       .loop = {.level = row.level, .source = row.source},
                       .samples = samples(row.self_pct),
                       .self = seconds(row.self_pct)};
      if (row.model) apply_model(*row.model, loop);
      if (is_absent(loop.cost.cycles)) loop.cost.note = "MAQAO has no model of it";
      if (loop.loop.header == 0 || !addresses.emplace(row.module, loop.loop.header).second)
        loop.label = "loop " + row.id;
      profile_.loops.push_back(std::move(loop));
    }
  }

  static void apply_model(const LoopModel& model, LoopProfile& loop) {
    loop.loop.header = model.address;
    loop.loop.paths = model.paths;
    if (model.instructions > 0)
      loop.loop.instructions = static_cast<unsigned>(std::lround(model.instructions));
    loop.cost = model.cost;
    loop.streams_of_path = model.streams_of_path;
  }

  void warn(DiagnosticCode code, std::string_view problem) {
    info_.diagnostics.add(
        Severity::warning, code,
        fmt::format("{}; check that ONE View ended, and that its folder was copied whole", problem));
  }

  void add_gaps() {
    ProfileGaps& gaps = profile_.gaps;
    gaps.regions = "ONE View's tables do not tell the threads' work by OpenMP region.";
    if (!(total_s_ > 0)) {
      gaps.time = gaps.seconds = gaps.all_threads = "The run has no samples.";
      warn("no_samples", "the run has no samples in lprof_categorization.csv");
    }
    if (is_absent(info_.elapsed_s)) {
      info_.elapsed_gap = "The run's global metrics are missing.";
      warn("no_global_metrics", "the run has no global_metrics file with its total time");
    }
    if (total_s_ > 0 &&
        static_cast<double>(run_.threads.size()) < number_in(run_.global_metrics, "nb_threads")) {
      gaps.all_threads = gaps.seconds = "Some threads are missing.";
      system_.has_all_ranks = false;
      warn("missing_ranks", "lprof_categorization.csv has fewer threads than MAQAO observed");
    }
    if (!gaps.all_threads.empty()) profile_.counted_ranks.clear();
    if (!run_.damaged_thread_file.empty())
      warn("damaged_rank_file", "the functions' times by rank are unknown: " + run_.damaged_thread_file);
    if (!run_.functions) warn("no_functions", "the run has no lprof_functions.csv");
    // Each row is rounded to a hundredth of a percent.
    double listed_pct = 0.005 * static_cast<double>(profile_.functions.size());
    for (const FunctionProfile& function : profile_.functions) listed_pct += 100 * function.self / total_s_;
    if (run_.functions && listed_pct < 99)
      warn("missing_functions",
           fmt::format("the rows of lprof_functions.csv hold only {:.0f}% of the samples", listed_pct));
  }

  void add_loop_gaps() {
    ProfileGaps& gaps = profile_.gaps;
    double listed_pct = 0;
    for (const LoopProfile& loop : profile_.loops) listed_pct += 100 * loop.self / total_s_;
    if (!run_.loops || listed_pct + 0.5 < number_in(run_.global_metrics, "loops_time")) {
      gaps.loops = "The run's table of loops is missing, or lacks rows.";
      warn("no_loops", "lprof_loops.csv is missing, or lacks rows");
      return;
    }
    // ONE View leaves out the models of loops with next to no time.
    double unmodelled_pct = 0;
    for (const LoopRow& loop : *run_.loops)
      unmodelled_pct = std::max(unmodelled_pct, loop.model ? 0 : loop.self_pct);
    if (std::ranges::none_of(*run_.loops, [](const LoopRow& loop) { return loop.model.has_value(); })) {
      gaps.cycle_model = "The folder has no static analysis of any loop.";
    }
    if (unmodelled_pct >= 1) {
      gaps.cycle_model = "The static analysis of a hot loop is missing.";
      for (LoopProfile& loop : profile_.loops) loop.streams_of_path.clear();
      warn("no_loop_model", "static_data/cqa lacks the file of a hot loop");
    }
  }

  const OneViewRun& run_;
  std::string build_;
  RunInfo& info_;
  System& system_;
  Profile& profile_;
  double total_s_ = 0;
  double samples_ = 0;
  std::multimap<std::pair<std::string, std::string>, FunctionPlace> places_;
};

}  // namespace

void convert_run(const OneViewRun& run, Measurement& into) { MaqaoProfiler(run, into).convert(); }

}  // namespace headroom::maqao
