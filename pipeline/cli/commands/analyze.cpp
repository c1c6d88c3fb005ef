#include <filesystem>
#include <optional>

#include "analysis/base/diagnostics.hpp"
#include "analysis/base/error.hpp"
#include "analysis/profile/phase_soundness.hpp"
#include "analysis/runs/results.hpp"
#include "analysis/runs/rows.hpp"
#include "analysis/scaling/rows.hpp"
#include "analysis/scaling/study_models.hpp"
#include "io/output/output.hpp"
#include "io/text/table_layout.hpp"
#include "io/text/terminal.hpp"
#include "pipeline/cli/analysis_arguments.hpp"
#include "pipeline/cli/analysis_summary.hpp"
#include "pipeline/cli/gate_arguments.hpp"
#include "pipeline/parallel/analyse_runs.hpp"
#include "pipeline/parallel/collectives.hpp"
#include "stages/stages.hpp"

namespace headroom {
namespace {

/// The store and its report, which replace earlier ones only once both are complete.
class AnalysisOutput {
 public:
  explicit AnalysisOutput(const std::filesystem::path& store)
      : store_{store, OutputKind::store},
        report_{std::filesystem::path(store).replace_extension(".html"), OutputKind::report} {
    if (store.extension() == ".html" || !store.has_filename() || std::filesystem::is_directory(store))
      throw InputError("-o names the store, such as results.h5, not '{}'; the report is written beside it",
                       store.string());
    for (const Output& output : {store_, report_}) output.check();
    for (const Output& output : {store_, report_}) output.try_writing();
  }

  void check_is_no_input(const std::vector<RunInput>& runs) const {
    std::vector<std::filesystem::path> inputs;
    inputs.reserve(runs.size());
    for (const RunInput& run : runs) inputs.emplace_back(run.path);
    store_.check_is_none_of(inputs);
  }

  void write(const std::string& store, const std::string& page) const {
    write_outputs({{store_, store}, {report_, page}});
    print_message(fmt::format("the results are in {}, and the report is {}", store_.path.string(),
                              report_.path.string()));
  }

 private:
  Output store_;
  Output report_;
};

/// Runs that left nothing to analyse have diagnostics, but no id.
void add_failed_runs(const Arguments& arguments, Tables& tables) {
  tables.add(of_run("", Diagnostics().table()));
  for (const std::string& failure : arguments.values("failed")) {
    const std::size_t mark = failure.find('=');
    Diagnostics failed;
    failed.add(Severity::warning, "failed_run",
               fmt::format("the run '{}' is missing from this comparison: {}", failure.substr(0, mark),
                           mark == std::string::npos ? "it failed" : failure.substr(mark + 1)));
    tables.add(of_run("", failed.table()));
  }
}

int analyze_on(const Ranks& ranks, const Arguments& arguments) {
  AnalysisOptions options;
  ranks.together([&] { options = analysis_options(arguments); });
  Importers importers(options);
  std::optional<AnalysisOutput> output;
  TableFormat format = TableFormat::text;
  std::vector<RunInput> inputs;
  ranks.on_root([&] {
    format = arguments.table_format();
    output.emplace(arguments.required("output"));
    inputs = importers.discover(arguments.positional);
    check_options_apply(arguments, importers, inputs);
    output->check_is_no_input(inputs);
  });
  broadcast(ranks, inputs);

  Results results(ranks, inputs, importers, options);
  Tables& tables = results.tables();

  ranks.on_root([&] {
    check_runs_share_phase(tables, options.filter.within);
    check_frames_were_marked(arguments, importers, inputs, tables);
    add_failed_runs(arguments, tables);
    add_figures(arguments, tables);
    compare_runs(tables, options);
    print_diagnostics(tables.rows<DiagnosticRow>());
  });
  const Results::Files files = results.render();
  ranks.on_root([&] {
    output->write(files.store, files.report);
    if (format != TableFormat::text) return print_result(format_table(headline_table(tables), format));
    print_result(analysis_summary(tables, arguments.required("output")));
    if (arguments.has("predict")) {
      const Table& predictions = tables.at<PredictionRow>();
      print_result('\n' + brief_table(predictions.where<PredictionRow>(&PredictionRow::series, whole_program),
                                      "The table scaling_predictions has everything."));
    }
  });
  return exit_status::success;
}

int analyze(const Arguments& arguments) {
  return Ranks::run([&](Ranks& ranks) { return analyze_on(ranks, arguments); });
}

const CommandRegistration analyze_registration({
    .name = "analyze",
    .usage = "[NAME=]RUN... -o OUT.h5",
    .summary =
        "Analyse and compare runs, into OUT.h5 and OUT.html; under mpirun or srun, the ranks share the work",
    .example = "mpirun -np 4 headroom analyze small=runs/1x8 large=runs/4x8 -o results.h5",
    .fewest_positional = 1,
    .most_positional = any_number,
    .options =
        {
            {"output,o", "OUT.h5", "the store; the report is written beside it"},
            {"search", "DIR", "look for binaries and sources under this folder too", true},
            {"view", "CFG", "draw these Paraver views of traces, in place of the default ones", true},
            rows_option,
            {"weak", nullptr, "the problem grows with the resources (the default is strong scaling)"},
            {"predict", "N", "predict the time on N working threads (default: twice the largest run)", true},
            {"target", "CPU", "vectorise for this CPU, such as x86-64-v3, not for the recorded one"},
            {"cpu", "CPU", "model loops on this CPU, such as znver3, whatever the recording says"},
            {"rules", "FILE", "category and spin rules to apply before the built-in ones"},
            {"call-stack-mode", "MODE",
             "library frames in call trees: user-plus-one (the default), user-only or all"},
            {"inline-mode", "MODE", "inlined functions in call trees: on (the default) or off"},
            {"loop-mode", "MODE",
             "loops in call trees: function-only (the default), loop-and-function or loop-only"},
            {"usage-thresholds", "A,B,C",
             "shares of the CPUs from which usage is Ok, Ideal and Over (0.5001,0.85,1.15)"},
            {"frame-thresholds", "A,B",
             "frames a second from which a bin of frames is good, and fast (40,100)"},
            {"cpus", "N", "judge CPU usage against this many CPUs, not the job's allocation"},
            {"within", "FUNCTION", "count only the time under this function, also for the total time"},
            {"rank", "LIST", "count only the samples of these ranks, such as 0-3,8", true},
            {"thread", "LIST", "count only the samples of these thread ids", true},
            {"module", "PATTERN", "count only the samples in these binaries", true},
            {"usage", "CLASS", "count only the samples at times of idle, poor, ok, ideal or over usage",
             true},
            {"from", "SECONDS", "count only the samples from this time in the run"},
            {"to", "SECONDS", "count only the samples up to this time in the run"},
            {"no-source", nullptr, "keep source code out of the store and the report"},
            {"failed", "NAME=REASON", "name a run that failed in the report", true},
            {"figure", "RUN=NAME=NUMBER", "keep a run's own figure of merit, for the gate", true},
            {"higher-is-better", "NAME", "that figure gets worse by falling", true},
            format_option,
        },
    .is_parallel = true,
    .run = analyze,
});

}  // namespace
}  // namespace headroom
