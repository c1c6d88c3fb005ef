#include <set>

#include "analysis/views/view_plan.hpp"
#include "io/file/paths.hpp"
#include "io/file/privacy.hpp"
#include "io/text/terminal.hpp"
#include "pipeline/cli/analysis_arguments.hpp"
#include "pipeline/cli/command.hpp"
#include "pipeline/cli/view_arguments.hpp"
#include "pipeline/parallel/collectives.hpp"
#include "pipeline/parallel/stream_reading.hpp"
#include "pipeline/parallel/views.hpp"

namespace headroom {
namespace {

/// Writes all the views that can be computed. Every rank takes the same steps, and the root speaks.
class ViewCommand {
 public:
  ViewCommand(const Ranks& ranks, const Arguments& arguments, ViewArguments files)
      : ranks_(ranks),
        arguments_(arguments),
        files_(std::move(files)),
        folder_(arguments.value("all")),
        hides_empty_columns_(arguments.has("empty-columns")),
        options_{.has_file_per_row = arguments.has("many-files"),
                 .has_trace_units = arguments.has("trace-units") || arguments.has("tu"),
                 .histogram = {arguments.has("no-preferences-precision") || arguments.has("npr") ? 10 : 2,
                               arguments.has("print-plane")}} {}

  int run(bool has_thread_rows) {
    for (const ViewArguments::Cfg& cfg : files_.cfgs) surviving_failure([&] { load(cfg); });
    if (requests_.empty()) return status_;
    ranks_.on_root([&] {
      for (const Request& request : requests_)
        check_view_files(request.output, options_.has_file_per_row && !request.view.is_histogram,
                         files_.inputs());
    });
    privacy_of_inputs() = {};  // nothing of a cfg is copied into a view
    const Trace trace =
        read_trace_at(ranks_, files_.trace,
                      {[&](const TraceHeader& header) { return plan_views(header); }, has_thread_rows});
    if (ranks_.is_root()) warn_of_unused_options();
    reduce(ranks_, privacy_of_inputs());
    report(trace.diagnostics);
    for (const Request& request : requests_) {
      if (request.plan) surviving_failure([&] { write(*request.plan, request.output, trace); });
    }
    return status_;
  }

 private:
  struct Request {
    std::shared_ptr<const ViewConfig> config;
    ViewChoice view;
    std::filesystem::path output;
    std::optional<views::ViewPlan> plan;
  };

  void surviving_failure(const std::function<void()>& work) {
    try {
      work();
    } catch (const InputError& error) {
      if (ranks_.is_root()) print_message(printable(fmt::format("error: {}", error.what())));
      status_ = exit_status::bad_input;
    }
  }

  void warn_of_unused_options() const {
    if (!std::filesystem::is_directory(files_.trace))
      arguments_.warn_of_unused({"rows"}, "a trace in a file");
    bool has_histogram = false;
    bool has_timeline = false;
    for (const Request& request : requests_) {
      if (request.plan) (request.plan->histogram() ? has_histogram : has_timeline) = true;
    }
    if (!has_histogram)
      arguments_.warn_of_unused({"empty-columns", "print-plane", "no-preferences-precision", "npr"},
                                "timelines");
    if (!has_timeline) arguments_.warn_of_unused({"many-files", "trace-units", "tu"}, "histograms");
  }

  void report(const Diagnostics& diagnostics) const {
    if (ranks_.is_root()) print_diagnostics(diagnostics.rows());
  }

  void load(const ViewArguments::Cfg& cfg) {
    const auto config = std::make_shared<ViewConfig>(read_cfg(ranks_, cfg.path));
    for (ViewHistogram& histogram : config->histograms) histogram.hides_empty_columns |= hides_empty_columns_;
    if (cfg.output || !folder_) add({config, main_view(*config), main_view_path(cfg, *config)});
    if (!folder_) return;
    for (const ViewChoice view : open_views(*config))
      add({config, view, *folder_ / view_file_name(cfg, *config, view)});
  }

  void add(Request request) {
    ranks_.on_root([&] {
      if (outputs_.insert(entry_path(request.output)).second) return;
      throw InputError("{}: an earlier view is written to {} already; name another output after this cfg",
                       request.config->source, request.output.string());
    });
    requests_.push_back(std::move(request));
  }

  RecordSelection plan_views(const TraceHeader& header) {
    RecordSelection selection;
    bool has_a_plan = false;
    for (Request& request : requests_) {
      surviving_failure([&] {
        selection.merge(request.plan.emplace(*request.config, request.view, header).records());
        has_a_plan = true;
      });
    }
    if (!has_a_plan) throw InputError("no view can be computed, so {} was not read", header.source);
    return selection;
  }

  void write(const views::ViewPlan& plan, const std::filesystem::path& output, const Trace& trace) const {
    const views::MissingEvents missing = views::missing_events(plan, trace);
    const std::string lack =
        fmt::format("{}: {} has no events of type {}", plan.title(), trace.source, missing.types);
    if (missing.is_fatal) throw InputError("{}, so the view cannot be computed", lack);
    Diagnostics diagnostics = plan.diagnostics();
    if (!missing.types.empty())
      diagnostics.add(Severity::warning, "missing_events", lack + "; they count as 0");
    report(diagnostics);
    write_view_file(ranks_, plan, trace, output, options_);
    const bool has_many_files = options_.has_file_per_row && !plan.histogram();
    if (ranks_.is_root())
      print_message(printable(fmt::format("wrote {}{}", output.string(), has_many_files ? "_*" : "")));
  }

  const Ranks& ranks_;
  const Arguments& arguments_;
  ViewArguments files_;
  std::optional<std::filesystem::path> folder_;
  bool hides_empty_columns_;
  ViewFileOptions options_;
  std::vector<Request> requests_;
  std::set<std::filesystem::path> outputs_;
  int status_ = exit_status::success;
};

int view(const Arguments& arguments) {
  return Ranks::run([&](const Ranks& ranks) {
    std::optional<ViewArguments> files;
    bool has_thread_rows = false;
    ranks.together([&] {
      files.emplace(arguments.positional);
      has_thread_rows = wants_thread_rows(arguments);
    });
    return ViewCommand(ranks, arguments, std::move(*files)).run(has_thread_rows);
  });
}

const CommandRegistration view_registration({
    .name = "view",
    .usage = "TRACE CFG [OUT] [CFG [OUT]]...",
    .summary = "Compute Paraver views of a trace, in place of paramedir",
    .example = "mpirun -np 8 headroom view run.prv.gz mpi_stats.cfg mpi.csv useful_duration.cfg",
    .fewest_positional = 2,
    .most_positional = any_number,
    .options = {{"all", "DIR",
                 "write every open window and every histogram of each CFG file into this folder"},
                rows_option,
                {"empty-columns,e", nullptr, "hide the empty columns of histograms"},
                {"print-plane,p", nullptr, "write only the selected plane of a 3D histogram"},
                {"no-preferences-precision", nullptr, "write histograms with ten decimals instead of two"},
                {"npr", nullptr, "short for --no-preferences-precision; -npr works too"},
                {"trace-units", nullptr,
                 "write the times of timelines as whole numbers, in the trace's own unit"},
                {"tu", nullptr, "short for --trace-units; -tu works too"},
                {"many-files,m", nullptr, "write each row of a timeline into a file of its own"},
                {"no-load,n", nullptr,
                 "accepted for paramedir's scripts; it has no effect, as headroom always keeps only the "
                 "records that the views need"}},
    .allows_one_dash_words = true,
    .is_parallel = true,
    .run = view,
});

}  // namespace
}  // namespace headroom
