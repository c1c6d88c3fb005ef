#include "analysis/scaling/lost_time.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/model/speedup.hpp"
#include "analysis/scaling/time_parts.hpp"

namespace headroom {
namespace {

/// Ideal time / the reference's time.
double ideal_factor(const Configuration& reference, const Configuration& own, ScalingKind kind) {
  return kind == ScalingKind::weak ? 1 : reference.resources / own.resources;
}

const std::string& doubt_against(const Configuration& reference, const Configuration& own) {
  return own.doubt.empty() ? reference.doubt : own.doubt;
}

Table configurations_table(const std::vector<Configuration>& configurations, ScalingKind kind) {
  Table table(
      "configurations", "Runs that repeat each other, against the configuration of r0",
      {text_column("run", "its first run"), text_column("configuration", "its name"),
       text_column("layout", "ranks x working threads of a rank"),
       real_column("resources", "", "working threads of all ranks"),
       integer_column("repetitions", "", "those in doubt count only if all are"),
       real_column("elapsed_s", "s", "their median"), real_column("min_s", "s", "the fastest"),
       real_column("max_s", "s", "the slowest"),
       real_column("spread_pct", "%", "(max_s - min_s) / elapsed_s; absent for one repetition"),
       real_column("speedup", "x", "elapsed_s of the reference / elapsed_s"),
       real_column("ideal_s", "s", "the time under ideal scaling"),
       real_column("lost_s", "s", "elapsed_s - ideal_s"),
       real_column("efficiency_pct", "%", "ideal_s / elapsed_s"),
       text_column("doubt", "its own, or else the reference's"), text_column("runs", "the repetitions")});
  const Configuration& reference = configurations.front();
  for (const Configuration& own : configurations) {
    const double elapsed_s = own.median_s();
    const double min_s = own.runs.empty() ? absent : std::ranges::min(own.elapsed_s);
    const double max_s = own.runs.empty() ? absent : std::ranges::max(own.elapsed_s);
    const double ideal_s = reference.median_s() * ideal_factor(reference, own, kind);
    table.add_row({own.first_run, own.name, own.layout, own.resources, own.runs.size(), elapsed_s, min_s,
                   max_s, own.runs.size() > 1 ? 100 * (max_s - min_s) / elapsed_s : absent,
                   reference.median_s() / elapsed_s, ideal_s, elapsed_s - ideal_s, 100 * ideal_s / elapsed_s,
                   doubt_against(reference, own), fmt::to_string(fmt::join(own.runs, " "))});
  }
  return table;
}

Table lost_time_table(const Tables& runs, const std::vector<Configuration>& configurations,
                      ScalingKind kind) {
  Table table(
      "lost_time", "Where each configuration loses time against ideal scaling; the parts add up",
      {text_column("run", "the configuration's first run"), text_column("configuration", "its name"),
       text_column(
           "kind",
           "function (outside the loops listed), loop, mpi, openmp, serial, kernel, blocked or other"),
       text_column("part", "the function, or the kind in words"), text_column("source", "file and lines"),
       real_column("time_s", "s", "of the average working thread"),
       real_column("ideal_s", "s", "if its time in the reference scaled ideally"),
       real_column("lost_s", "s", "time_s - ideal_s"),
       real_column("lost_pct", "%", "of the configuration's total time"),
       text_column("module", "base name of the binary"), text_column("doubt", "as in `configurations`")});
  const auto group_of = [&](const Configuration& own) {
    return RunGroup{&runs, middle_runs(own.runs, own.elapsed_s)};
  };
  const Configuration& reference = configurations.front();
  if (!can_be_split(group_of(reference))) return table;
  for (const Configuration& own : std::span(configurations).subspan(1)) {
    if (!can_be_split(group_of(own))) continue;
    const double factor = ideal_factor(reference, own, kind);
    for (const TimePart& part :
         largest_changes(time_parts({group_of(reference), group_of(own)}, PartDetail::loops), factor)) {
      const double ideal_s = part.seconds[0] * factor;
      const double lost_s = part.seconds[1] - ideal_s;
      table.add_row({own.first_run, own.name, name_of(part.kind), part.name, part.source, part.seconds[1],
                     ideal_s, lost_s, 100 * lost_s / own.median_s(), part.module,
                     doubt_against(reference, own)});
    }
  }
  return table;
}

struct ScalingAdvice {
  std::string_view kind;
  const char* action;
  const char* reason;
};

constexpr const char* code_reason =
    "The samples do not show why. A count of its instructions in both runs would tell added work from slower "
    "work.";
constexpr ScalingAdvice scaling_advice[] = {{"loop", "Make this loop scale", code_reason},
                                            {"function", "Make this function scale", code_reason},
                                            {"kernel", "Spend less time in the kernel",
                                             "The samples do not show on what. 'perf stat' counts the page "
                                             "faults, and 'strace -c' times the system calls."},
                                            {"blocked", "Find what the ranks do while they have no samples",
                                             "In that time, a rank's busiest thread has no samples. The "
                                             "table `waits` has the blocking calls that were timed."}};

void add_part_findings(const Tables& tables, const Row& largest, std::vector<Finding>& findings) {
  constexpr double least_lost_pct = 3;  // less may be noise between two runs
  for (const Row& part : tables.rows_of_run("lost_time", largest.text("run"))) {
    const auto* const advice = std::ranges::find(scaling_advice, part.text("kind"), &ScalingAdvice::kind);
    if (advice == std::end(scaling_advice) || part.real("lost_pct") < least_lost_pct) continue;
    const std::string& file = part.text(part.text("source").empty() ? "module" : "source");
    findings.push_back(
        {.run = largest.text("run"),
         .kind = "scaling",
         .subject = part.text("part") + file,
         .speedup = speedup_by_saving(part.real("lost_pct"), 100),
         .action = advice->action,
         .place = file.empty() ? "" : fmt::format("{}, {}", part.text("part"), file),
         .evidence = fmt::format(
             "On {} it takes {:.3g} s of {:.3g} s, where ideal scaling from r0 gives {:.3g} s. {}",
             largest.text("layout"), part.real("time_s"), largest.real("elapsed_s"), part.real("ideal_s"),
             advice->reason)});
  }
}

}  // namespace

Tables lost_time_tables(const Tables& runs, const std::vector<Configuration>& configurations,
                        ScalingKind kind) {
  Tables tables;
  tables.add(configurations_table(configurations, kind));
  tables.add(lost_time_table(runs, configurations, kind));
  return tables;
}

std::vector<Finding> scaling_findings(const Tables& tables) {
  std::vector<Row> study = tables.rows("configurations");
  const auto is_unlike_newest = [&, newest = study.back().text("run")](const Row& row) {
    return !row.text("doubt").empty() || !(row.real("resources") > 0) ||
           !is_same_build_and_cpu(tables, row.text("run"), newest);
  };
  const Row reference = study.front();
  if (is_unlike_newest(reference)) return {};
  std::erase_if(study, is_unlike_newest);
  // Of several layouts at the largest count, the user would run the fastest.
  const Row largest = std::ranges::max(
      study, {}, [](const Row& row) { return std::pair(row.real("resources"), -row.real("elapsed_s")); });

  std::vector<Finding> findings;
  if (largest.real("resources") > reference.real("resources")) add_part_findings(tables, largest, findings);
  const Row fastest = std::ranges::min(study, {}, [](const Row& row) { return row.real("elapsed_s"); });
  const double speedup = largest.real("elapsed_s") / fastest.real("elapsed_s");
  const bool is_strong = tables.rows("scalability").front().text("scaling") == "strong";
  if (is_strong && speedup > 1.05 && largest.real("min_s") > fastest.real("max_s")) {
    findings.push_back(
        {.run = largest.text("run"),
         .kind = "resources",
         .speedup = speedup,
         .basis = Basis::measured,
         .action = fmt::format("Run on {}, not on {}", fastest.text("layout"), largest.text("layout")),
         .evidence =
             fmt::format("It takes {:.3g} s on {} threads, and {:.3g} s on {}.", fastest.real("elapsed_s"),
                         fastest.real("resources"), largest.real("elapsed_s"), largest.real("resources"))});
  }
  return findings;
}

}  // namespace headroom
