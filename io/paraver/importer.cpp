#include "io/paraver/importer.hpp"

#include "analysis/runs/results.hpp"
#include "io/file/privacy.hpp"
#include "io/importer/trace_importer.hpp"
#include "io/paraver/extrae.hpp"
#include "io/paraver/prv_header.hpp"
#include "io/paraver/record_parser.hpp"

namespace headroom::paraver {
namespace {

std::vector<RunInput> find_paraver_runs(const std::filesystem::path& path) {
  if (!is_trace(path)) return {};
  std::filesystem::path name = path.filename();
  for (const char* extension : {".gz", ".prv"}) {
    if (name.extension() == extension) name = name.stem();
  }
  return {{.name = name.string(),
           .path = path.string(),
           .files = {{path.string(), std::filesystem::file_size(path)}}}};
}

class ParaverImporter : public TraceImporter {
 public:
  ParaverImporter() : TraceImporter({"paraver", "a Paraver trace (.prv, .prv.gz)", Content::events}) {}

  std::vector<RunInput> detect(const std::filesystem::path& path) override { return find_paraver_runs(path); }
  std::string_view options(const RunInput&) const override { return "view call-stack-mode"; }
  std::string_view default_views() const override {
    return "states mpi_calls openmp user_functions useful_duration ipc messages";
  }

  /// Takes any file, since reading it tells best what is wrong with it.
  std::optional<RunInput> detect_trace(const std::filesystem::path& path) override {
    if (std::filesystem::is_directory(path)) return std::nullopt;
    return RunInput{.path = path.string()};
  }

  void read_trace(const RunInput& run, StreamDriver& driver, Measurement& into) override {
    read_prv(run, driver, [](Trace&) { return extrae_records(); }, into);
    into.events = extrae_events(*into.trace);
    if (const Texts& nodes = into.trace->labels.objects[TraceLevel::node]; !nodes.empty())
      into.info.summary["machine"] = node_range_text(std::ssize(nodes), nodes.front(), nodes.back());
  }
};

}  // namespace

std::unique_ptr<Importer> importer() { return std::make_unique<ParaverImporter>(); }

std::vector<RunInput> find_labelled_trace(const std::filesystem::path& path,
                                          std::span<const TypeMark> marks) {
  std::vector<RunInput> runs = find_paraver_runs(path);
  if (!runs.empty() && !has_marked_type(path, marks)) runs.clear();
  return runs;
}

void read_prv(const RunInput& run, StreamDriver& driver,
              const std::function<RecordSelection(Trace&)>& prepare, Measurement& into) {
  Trace& trace = *(into.trace = std::make_shared<Trace>());
  TraceHeader& header = trace;
  std::optional<LineReader> reader;
  driver.on_root([&] {
    header = read_header(run.path, reader.emplace(run.path), trace.diagnostics);
    privacy_of_inputs().add(run.path);
  });
  driver.broadcast(header, trace.diagnostics);
  const RecordSelection for_analysis = prepare(trace);
  RecordSelection selection = driver.select(header);
  if (driver.is_for_analysis) selection.merge(for_analysis);

  trace.records = TraceRecords(trace.layout.count(TraceLevel::thread));
  RecordParser parser(header, std::move(selection), trace.records);
  driver.read_lines(trace, reader, [&](Lines lines) { parser.parse(lines); });
  RecordTally tally = parser.tally();
  tally.is_cut_off |= reader && reader->is_cut_off();
  driver.merge(tally);
  driver.together([&] { tally.apply_to(trace); });
  into.info.elapsed_s = trace.seconds(trace.end());
  into.info.diagnostics = trace.diagnostics;
}

}  // namespace headroom::paraver
