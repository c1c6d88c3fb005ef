#include "pipeline/view_files.hpp"

#include <optional>

#include "io/file/pending_file.hpp"
#include "pipeline/progress.hpp"
#include "pipeline/views.hpp"

namespace headroom {
namespace {

/// The root's end of a timeline. After a failure it goes on taking text, since other ranks wait to send
/// theirs.
class TimelineFile {
 public:
  TimelineFile(std::filesystem::path path, bool has_file_per_row)
      : path_(std::move(path)), has_file_per_row_(has_file_per_row) {
    file_.emplace(path_of_row(0));
  }

  void start_row(ObjectIndex object) {
    if (!has_file_per_row_ || object == 0) return;
    unless_failed([&] {
      file_->commit();
      file_.emplace(path_of_row(object));
    });
  }

  void append(std::string_view text) {
    unless_failed([&] { file_->append(text); });
  }

  void commit() {
    if (failure_) std::rethrow_exception(failure_);
    file_->commit();
  }

 private:
  std::filesystem::path path_of_row(ObjectIndex object) const {
    return has_file_per_row_ ? fmt::format("{}_{:05}", path_.string(), object + 1) : path_.string();
  }

  void unless_failed(auto work) {
    try {
      if (!failure_) work();
    } catch (const InputError&) {
      failure_ = std::current_exception();
    }
  }

  std::filesystem::path path_;
  bool has_file_per_row_;
  std::optional<PendingFile> file_;
  std::exception_ptr failure_;
};

/// Every rank formats its own rows. The root writes them in order, and the others work one run of rows ahead.
class TimelineText {
 public:
  TimelineText(const Ranks& ranks, const views::ViewPlan& plan, const Trace& trace,
               const ViewFileOptions& options)
      : ranks_(ranks),
        trace_(trace),
        window_(plan.window()),
        names_rows_(!options.has_file_per_row),
        progress_(ranks, plan.title()),
        rows_(shared_rows(ranks, plan, trace)),
        writer_(options.has_trace_units ? std::nullopt
                                        : std::optional(TimeScale(trace.unit, window_.definition.unit))) {}

  void write_on_root(TimelineFile& file) {
    for (const ObjectIndex object : trace_.layout.objects(window_.level)) {
      file.start_row(object);
      if (rows_.owns(window_.level, object)) {
        format_row(object, [&](std::string_view text) { file.append(text); });
      } else {
        const int owner = rows_.owner(window_.level, object);
        for (std::string text; !(text = ranks_.receive(owner)).empty();) file.append(text);
      }
      progress_.report((object + 1.0) / trace_.layout.count(window_.level));
    }
  }

  /// Each row goes in pieces, and ends with an empty one.
  void send_to_root() {
    std::vector<std::string> pieces;
    const auto send_run = [&] {
      for (const std::string& piece : pieces) ranks_.send(0, piece);
      pieces.clear();
    };
    for (const ObjectIndex object : trace_.layout.objects(window_.level)) {
      if (!rows_.owns(window_.level, object)) {
        send_run();
        continue;
      }
      format_row(object, [&](std::string_view text) {
        if (!text.empty()) pieces.emplace_back(text);
      });
      pieces.emplace_back();
    }
    send_run();
  }

 private:
  void format_row(ObjectIndex object, const paraver::TextSink& sink) {
    const std::string prefix =
        names_rows_ ? paraver::timeline_row_name(trace_, window_.level, object) + '\t' : "";
    writer_.write_row(prefix, steps_within(*rows_.row(window_, object), window_.time_range(trace_)), sink);
  }

  const Ranks& ranks_;
  const Trace& trace_;
  const views::PlannedWindow& window_;
  bool names_rows_;
  Progress progress_;
  views::ViewRows rows_;
  paraver::TimelineWriter writer_;
};

void write_timeline_file(const Ranks& ranks, const views::ViewPlan& plan, const Trace& trace,
                         const std::filesystem::path& path, const ViewFileOptions& options) {
  std::optional<TimelineFile> file;
  on_root_failing_alike(ranks, [&] { file.emplace(path, options.has_file_per_row); });
  TimelineText text(ranks, plan, trace, options);
  if (file) {
    text.write_on_root(*file);
  } else {
    text.send_to_root();
  }
  on_root_failing_alike(ranks, [&] { file->commit(); });
}

}  // namespace

void write_view_file(const Ranks& ranks, const views::ViewPlan& plan, const Trace& trace,
                     const std::filesystem::path& path, const ViewFileOptions& options) {
  if (!plan.histogram()) return write_timeline_file(ranks, plan, trace, path, options);
  const HistogramTable table = evaluate_histogram(ranks, plan, trace);
  on_root_failing_alike(ranks, [&] {
    PendingFile file(path);
    paraver::write_histogram(table, options.histogram, [&](std::string_view text) { file.append(text); });
    file.commit();
  });
}

}  // namespace headroom
