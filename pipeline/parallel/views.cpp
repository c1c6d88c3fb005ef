#include "pipeline/parallel/views.hpp"

#include <optional>

#include "analysis/base/text.hpp"
#include "analysis/views/histogram.hpp"
#include "io/file/paths.hpp"
#include "io/file/pending_file.hpp"
#include "io/file/shared_output.hpp"
#include "io/output/output.hpp"
#include "io/paraver/cfg.hpp"
#include "pipeline/parallel/collectives.hpp"
#include "pipeline/parallel/progress.hpp"

namespace headroom {
namespace {

/// Rows count from 1.
std::string row_file_name(const std::filesystem::path& path, std::int64_t row) {
  return fmt::format("{}_{:05}", path.string(), row);
}

/// Another file may have taken the name during the work.
void commit_view(PendingFile& file) {
  Output{file.target(), OutputKind::view}.check();
  file.commit();
}

/// The root's end of a timeline.
class TimelineFile {
 public:
  TimelineFile(const Ranks& ranks, std::filesystem::path path, bool has_file_per_row)
      : ranks_(ranks), path_(std::move(path)), has_file_per_row_(has_file_per_row) {
    file_.emplace(path_of_row(0));
  }

  const std::filesystem::path& temporary_path() const { return file_->temporary_path(); }

  void start_row(ObjectIndex object) {
    if (!has_file_per_row_ || object == 0) return;
    ranks_.attempt([&] {
      commit_view(*file_);
      file_.emplace(path_of_row(object));
    });
  }

  void append(std::string_view text) {
    ranks_.attempt([&] { file_->append(text); });
  }

  void commit() { commit_view(*file_); }

 private:
  std::filesystem::path path_of_row(ObjectIndex object) const {
    return has_file_per_row_ ? row_file_name(path_, object + 1) : path_.string();
  }

  const Ranks& ranks_;
  std::filesystem::path path_;
  bool has_file_per_row_;
  std::optional<PendingFile> file_;
};

/// Every rank formats its own rows. On one node it also writes them. Between nodes, whose caches of a file
/// need not agree, the root writes all in order, and the others work one run of rows ahead.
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

  /// The owner of a run of rows learns where it starts from the owner of the run before, when that is
  /// written: file systems admit one writer to a file at a time, and ranks that write together would spin on
  /// its lock.
  void write_own_rows(SharedOutput& output) {
    const ObjectIndex count = trace_.layout.count(window_.level);
    const auto owner = [&](ObjectIndex object) { return rows_.owner(window_.level, object); };
    for (ObjectIndex object = 0; object < count; ++object) {
      if (owner(object) != ranks_.rank()) continue;
      const ObjectIndex first = object;
      std::uint64_t offset = 0;
      const paraver::TextSink write = [&](std::string_view text) {
        ranks_.attempt([&] { output.write_at(offset, text); });
        offset += text.size();
      };
      for (; object < count && owner(object) == ranks_.rank(); ++object) {
        if (first == 0) {
          write_row(object, [&](std::string_view text) {
            write(text);
            output.start_flushing(offset);
          });
        } else {
          hold_row(object);
        }
        progress_.report((object + 1.0) / count);
      }
      if (first > 0) offset = unpack<std::uint64_t>(ranks_.receive(owner(first - 1)));
      writer_.write_held(write);
      if (object < count) ranks_.send(owner(object), pack(offset));
      output.start_flushing(offset);
    }
  }

  void write_on_root(TimelineFile& file) {
    for (const ObjectIndex object : trace_.layout.objects(window_.level)) {
      file.start_row(object);
      if (rows_.owns(window_.level, object)) {
        write_row(object, [&](std::string_view text) { file.append(text); });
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
      write_row(object, [&](std::string_view text) { pieces.emplace_back(text); });
      pieces.emplace_back();
    }
    send_run();
  }

 private:
  std::string prefix_of(ObjectIndex object) const {
    return names_rows_ ? paraver::timeline_row_name(trace_, window_.level, object) + '\t' : "";
  }

  void write_row(ObjectIndex object, const paraver::TextSink& sink) {
    writer_.write_row(prefix_of(object),
                      steps_within(*rows_.row(window_, object), window_.time_range(trace_)), sink);
  }

  void hold_row(ObjectIndex object) {
    writer_.hold_row(prefix_of(object),
                     steps_within(*rows_.row(window_, object), window_.time_range(trace_)));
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
  ranks.on_root([&] { file.emplace(ranks, path, options.has_file_per_row); });
  TimelineText text(ranks, plan, trace, options);
  if (ranks.is_on_one_node() && !options.has_file_per_row) {
    std::string temporary = file ? file->temporary_path().string() : "";
    ranks.broadcast(temporary);
    std::optional<SharedOutput> output;
    ranks.together([&] { output.emplace(temporary, path); });
    text.write_own_rows(*output);
  } else if (file) {
    text.write_on_root(*file);
  } else {
    text.send_to_root();
  }
  ranks.agree();
  ranks.on_root([&] { file->commit(); });
}

}  // namespace

ViewConfig read_cfg(const Ranks& ranks, const std::string& path) {
  std::string text;
  ranks.on_root([&] { text = paraver::read_cfg_text(path); });
  ranks.broadcast(text);
  ViewConfig config;
  ranks.together([&] { config = paraver::parse_cfg(text, path); });
  return config;
}

views::ViewRows shared_rows(const Ranks& ranks, const views::ViewPlan& plan, const Trace& trace) {
  const auto exchange = [&ranks](std::vector<std::string> messages) {
    return ranks.exchange(std::move(messages));
  };
  return {plan, trace, {ranks.rank(), ranks.size(), exchange}};
}

HistogramTable evaluate_histogram(const Ranks& ranks, const views::ViewPlan& plan, const Trace& trace) {
  Progress measuring(ranks, plan.title() + ": finding its bins");
  views::ViewRows rows = shared_rows(ranks, plan, trace);
  const auto extremes = merged_everywhere(
      ranks, views::measure_rows(plan, trace, rows, [&](double done) { measuring.report(done); }));
  const views::HistogramBins bins = views::choose_bins(plan, trace, extremes);

  Progress counting(ranks, plan.title());
  auto counts = views::count_rows(plan, trace, bins, rows, [&](double done) { counting.report(done); });
  reduce(ranks, counts);
  HistogramTable table;
  ranks.on_root([&] { table = views::histogram_table(plan, trace, bins, std::move(counts)); });
  return table;
}

// The rows are not known before the trace is read, so every numbered file counts.
void check_view_files(const std::filesystem::path& path, bool has_file_per_row,
                      const std::vector<std::filesystem::path>& inputs) {
  if (!has_file_per_row) {
    const Output output{path, OutputKind::view};
    output.check_is_none_of(inputs);
    return output.check();
  }
  const std::string prefix = path.filename().string() + '_';
  std::error_code no_folder;
  for (const auto& entry : std::filesystem::directory_iterator(entry_path(path).parent_path(), no_folder)) {
    const std::string name = entry.path().filename();
    const auto row = name.starts_with(prefix) ? leading_number(name.substr(prefix.size())) : std::nullopt;
    if (row && name == row_file_name(path.filename(), *row))
      check_view_files(path.parent_path() / name, false, inputs);
  }
}

void write_view_file(const Ranks& ranks, const views::ViewPlan& plan, const Trace& trace,
                     const std::filesystem::path& path, const ViewFileOptions& options) {
  if (!plan.histogram()) return write_timeline_file(ranks, plan, trace, path, options);
  const HistogramTable table = evaluate_histogram(ranks, plan, trace);
  ranks.on_root([&] {
    PendingFile file(path);
    paraver::write_histogram(table, options.histogram, [&](std::string_view text) { file.append(text); });
    commit_view(file);
  });
}

}  // namespace headroom
