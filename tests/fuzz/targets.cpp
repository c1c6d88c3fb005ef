// The readers under test. Started in a folder that scenes.py made:
//
//   headroom_fuzz --reader=NAME --path=WHAT-IT-READS --file=FILE... [libFuzzer's options] INPUTS...
//
// Each input is cut at `next_file` and written over the files. An InputError is the only failure allowed.

#include "tests/fuzz/targets.hpp"

#include <sqlite3.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <memory>
#include <sstream>

#include "analysis/base/error.hpp"
#include "analysis/scaling/model_tables.hpp"
#include "io/binary/debug_info.hpp"
#include "io/binary/debug_search.hpp"
#include "io/binary/function_index.hpp"
#include "io/binary/perf_map.hpp"
#include "io/csv/series_tables.hpp"
#include "io/experiment/build_command.hpp"
#include "io/experiment/experiment.hpp"
#include "io/extrap/extrap_input.hpp"
#include "io/file/input_file.hpp"
#include "io/paraver/extrae.hpp"
#include "io/paraver/view_text.hpp"
#include "io/perf/call_frames.hpp"
#include "io/perf/read_registers.hpp"
#include "io/perf/read_samples.hpp"
#include "io/probe/probe_file.hpp"
#include "io/probe/recorded_mpi_reader.hpp"
#include "io/recording/elf_headers.hpp"
#include "io/recording/jit_dump.hpp"
#include "io/recording/layout.hpp"
#include "io/remarks/remarks.hpp"
#include "io/report/render/html.hpp"
#include "io/report/sections/results_document.hpp"
#include "io/report/sections/trend_document.hpp"
#include "io/rules/class_rules.hpp"
#include "io/store/store.hpp"
#include "io/text/number_ranges.hpp"
#include "io/text/user_text.hpp"
#include "io/unwind/epilogue.hpp"
#include "io/unwind/frame_table.hpp"
#include "pipeline/cli/static_loops.hpp"
#include "pipeline/cli/trends.hpp"
#include "pipeline/parallel/analyse_runs.hpp"
#include "pipeline/parallel/stream_reading.hpp"
#include "pipeline/parallel/views.hpp"
#include "stages/stages.hpp"
#include "stages/views.hpp"

namespace headroom {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view next_file = "\n--next file--\n";

/// Analysis and report take a hundred times as long as reading, so only some inputs go all the way.
bool is_thorough = false;

void fuzz_analysis(const std::string& path, const AnalysisOptions& options) {
  Importers importers(options);
  const Ranks alone;
  Results results(alone, importers.discover({path}), importers, options);
  if (!is_thorough) return;
  compare_runs(results.tables(), {});
  results.render();
}

void fuzz_runs(const std::string& path) { fuzz_analysis(path, {}); }

/// Edited tables may contradict each other and fail a checked look-up, which the program reports as such.
void fuzz_store(const std::string& path) {
  try {
    if (is_thorough) return fuzz_runs(path);
    report::to_html(report::results_document(read_store(path)));
  } catch (const std::out_of_range& error) {
    throw InputError("{}", error.what());
  }
}

void fuzz_samples(const std::string& path) {
  if (is_thorough) return fuzz_runs(path);
  const perf::Survey survey = perf::survey_recording(path);
  perf::CallFrames frames("program/solver");
  Binary binary(0, "solver", ElfFile("program/solver"));
  const perf::RegisterReader registers(
      survey, [&](const MappedFile&) -> Binary& { return binary; }, [](const CodeSample&) {});
  perf::read_samples(survey, {[&](const MappedFile&) { return &frames; }, true, true, registers});
}

void fuzz_side_files(const std::string& folder) {
  recording::read_side_file(recording::side_file_path(folder, 0));
  const probe::ProbeFile file = probe::read_probe_file(recording::probe_file_path(folder, 0));
  for (const probe::MpiProcessSums& process : file.mpi.value_or(probe::MpiSums()).processes)
    probe::read_mpi_events(recording::mpi_events_path(folder, 0), process, 0);
  if (is_thorough) fuzz_runs(folder);
}

void fuzz_trace(const std::string& path) {
  if (is_thorough) return fuzz_runs(path);
  const auto everything = [](const TraceHeader&) { return RecordSelection::everything(); };
  const Trace trace = read_trace_at(Ranks{}, path, {everything, fs::is_directory(path)});
  if (fs::is_directory(path)) return;
  check_sums_fit(trace);
  const auto events = paraver::extrae_events(trace);
  for (const ObjectIndex location : trace.layout.objects(TraceLevel::thread))
    events->read(location, trace.end());
}

void write_nowhere(const views::ViewPlan& plan, const Trace& trace) {
  const paraver::TextSink nowhere = [](std::string_view) {};
  if (plan.histogram())
    return paraver::write_histogram(evaluate_histogram(Ranks{}, plan, trace), {}, nowhere);
  paraver::TimelineWriter writer(TimeScale(trace.unit, plan.window().definition.unit));
  const views::PlannedWindow& window = plan.window();
  const Ranks ranks;
  views::ViewRows rows = shared_rows(ranks, plan, trace);
  for (const ObjectIndex object : trace.layout.objects(window.level))
    writer.write_row("", steps_within(*rows.row(window, object), window.time_range(trace)), nowhere);
}

/// The trace at `path`, through view.cfg: as `view` writes it, and as `analyze --view` stores it.
void fuzz_views(const std::string& path) {
  if (is_thorough) fuzz_analysis(path, {.view_files = {"view.cfg"}});
  const ViewConfig config = read_cfg(Ranks{}, "view.cfg");
  const Trace trace = read_trace_at(
      Ranks{}, path, {[&](const TraceHeader& header) { return TraceViews({config}, "", header).records(); }});
  for (const ViewChoice view : open_views(config)) write_nowhere({config, view, trace}, trace);
}

void fuzz_timings(const std::string& path) {
  const std::string text = read_user_text(path);
  Texts warnings;
  model_rows(is_extrap_input(text) ? parse_extrap_input(path, text, {}, warnings)
                                   : parse_timings_table(path, text, ScalingKind::strong, warnings),
             {});
}

void fuzz_trends(const std::string& path) {
  Texts warnings;
  const Tables tables = trend_tables(
      (fs::is_directory(path) ? trends_in_history(path, {}, {}) : trends_in_files({path}, {}, warnings)).all);
  if (is_thorough) report::to_html(report::trend_document(tables));
}

/// All that is read of a binary but its instructions.
void fuzz_debug_info(const std::string& path) {
  constexpr std::uint64_t most_bytes = 256;
  if (const auto elf = recording::ElfHeaders::at(path)) elf->bytes_of(elf->section(".gnu_debuglink"));
  perf::CallFrames frames(path);
  const ElfFile file = with_debug_files(ElfImage(path));
  DebugInfo debug_info(file);
  for (const FunctionSymbol& function : file.functions().all()) {
    demangle(function.symbol);
    debug_info.unit_at(function.begin);
    debug_info.declaration_at(function.begin);
    const unwind::CopiedMemory code{function.begin,
                                    file.image().bytes_at(function.begin).substr(0, most_bytes)};
    unwind::Rules rules;
    for (const unwind::Machine machine : {unwind::Machine::x86_64, unwind::Machine::aarch64})
      unwind::EpilogueReader::find_rules(code, machine, function.begin, rules);
    const ElfSection index = file.image().section(".eh_frame_hdr");
    const unwind::CopiedMemory tables{index.address, file.image().bytes_at(index.address)};
    unwind::find_frame_entry(tables, index.address, function.begin);
    for (std::uint64_t offset = 0; offset < std::min(function.end - function.begin, most_bytes);
         offset += 8) {
      debug_info.stack_at(function.begin + offset);
      perf::FrameState frame{.stack = {0, "sixteen bytes of"}};
      frames.step(function.begin + offset, frame);
    }
  }
}

void fuzz_loops(const std::string& path) {
  Diagnostics diagnostics;
  static_loops({.binary = path}, diagnostics);
}

void fuzz_experiment(const std::string& path) {
  if (const auto build = experiment::read_experiment(path).build)
    experiment::with_flags(build->command, build->flags);
}

using FuzzedReader = void (*)(const std::string& path);

FuzzedReader reader_named(const std::string& name) {
  const std::map<std::string, FuzzedReader> readers{
      {"runs", fuzz_runs},
      {"samples", fuzz_samples},
      {"side_files", fuzz_side_files},
      {"trace", fuzz_trace},
      {"store", fuzz_store},
      {"views", fuzz_views},
      {"timings", fuzz_timings},
      {"trends", fuzz_trends},
      {"debug_info", fuzz_debug_info},
      {"loops", fuzz_loops},
      {"experiment", fuzz_experiment},
      {"remarks", [](const std::string& path) { remarks::read_remarks(path); }},
      {"perf_map", [](const std::string& path) { PerfMap(read_file(path, UINT64_MAX)).name_at(0x1000); }},
      {"jit_dump", [](const std::string& path) { recording::perf_map_of_jit_dump(path); }},
      {"rules", [](const std::string& path) { read_class_rules(path); }},
      {"ranges", [](const std::string& path) { cpus_of_list(read_user_text(path)); }}};
  return readers.at(name);
}

/// Changed bytes of a database would mostly try SQLite. Changed statements give sound files with odd
/// contents.
std::string database_from(const std::string& statements) {
  sqlite3* connection = nullptr;
  sqlite3_open(":memory:", &connection);
  const std::unique_ptr<sqlite3, decltype(&sqlite3_close)> owned(connection, sqlite3_close);
  sqlite3_limit(connection, SQLITE_LIMIT_ATTACHED, 0);
  sqlite3_exec(connection, ("PRAGMA page_size = 512;" + statements).c_str(), nullptr, nullptr, nullptr);
  sqlite3_int64 size = 0;
  const std::unique_ptr<unsigned char, decltype(&sqlite3_free)> bytes(
      sqlite3_serialize(connection, "main", &size, 0), sqlite3_free);
  return bytes ? std::string(bytes.get(), bytes.get() + size) : "";
}

/// Changed bytes of a store would only fail its checksum. Each line of `edits` is TABLE COLUMN ROW VALUE.
std::string edited_store(const fs::path& sound, std::string_view edits) {
  static const Tables original = read_store(sound);
  std::map<std::string, std::vector<Column>> columns;
  for (const auto& [name, table] : original.by_name()) columns[name] = table.columns();
  for (const std::string_view edit : lines_of(edits)) {
    std::string table, name, value;
    std::size_t row = 0;
    std::istringstream words{std::string(edit)};
    std::getline(words >> table >> name >> row >> std::ws, value);
    const auto column = std::ranges::find(columns[table], name, &Column::name);
    if (column == columns[table].end() || row >= original.at(table).size()) continue;
    if (auto* integers = std::get_if<Integers>(&column->values))
      (*integers)[row] = std::strtoll(value.c_str(), nullptr, 10);
    if (auto* reals = std::get_if<Reals>(&column->values))
      (*reals)[row] = std::strtod(value.c_str(), nullptr);
    if (auto* texts = std::get_if<Texts>(&column->values)) (*texts)[row] = value;
  }
  Tables tables;
  for (const auto& [name, table] : original.by_name())
    tables.add(Table(name, table.description(), columns[name]));
  return store_bytes(tables);
}

std::string contents_for(const fs::path& file, const std::string& part) {
  if (file.parent_path() == "hpctoolkit") return part;  // its .db files are not SQLite's
  if (file.extension() == ".db" || file.extension() == ".sqlite") return database_from(part);
  return file.extension() == ".h5" ? edited_store("sound.h5", part) : part;
}

struct FuzzTarget {
  FuzzedReader read = nullptr;
  std::string path;
  std::vector<fs::path> files;
  bool is_strict = false;  ///< an InputError is a failure too, as it is for a seed

  /// A file for which the input has no part is removed.
  void write_files(std::string_view input) const {
    for (const fs::path& file : files) {
      const std::string part(input.substr(0, input.find(next_file)));
      input.remove_prefix(std::min(input.size(), part.size() + next_file.size()));

      fs::remove(file);
      if (!part.empty()) std::ofstream(file, std::ios::binary) << contents_for(file, part);
    }
  }
};

FuzzTarget target;

}  // namespace
}  // namespace headroom

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  using headroom::target;
  for (const std::string word : std::span(*argv, static_cast<std::size_t>(*argc))) {
    const std::string value = word.substr(word.find('=') + 1);
    if (word.starts_with("--reader=")) target.read = headroom::reader_named(value);
    if (word.starts_with("--path=")) target.path = value;
    if (word.starts_with("--file=")) target.files.emplace_back(value);
    if (word == "--strict") target.is_strict = true;
  }
  if (target.read) return 0;
  std::cerr << "headroom_fuzz is started by tests/fuzz/fuzz.py\n";
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using headroom::target;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  headroom::is_thorough = target.is_strict || std::hash<std::string_view>{}(input) % 16 == 0;
  target.write_files(input);
  try {
    target.read(target.path);
  } catch (const headroom::InputError&) {
    if (target.is_strict) throw;
  } catch (const std::filesystem::filesystem_error&) {  // a refusal too, which names the path and the cause
    if (target.is_strict) throw;
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
