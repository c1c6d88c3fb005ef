#include "io/importer/importers.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/base/error.hpp"
#include "io/caliper/importer.hpp"
#include "io/cube/importer.hpp"
#include "io/ear/importer.hpp"
#include "io/file/paths.hpp"
#include "io/gpu/importer.hpp"
#include "io/hpctoolkit/importer.hpp"
#include "io/importer/trace_importer.hpp"
#include "io/maqao/importer.hpp"
#include "io/otf2/importer.hpp"
#include "io/ovni/importer.hpp"
#include "io/paraver/importer.hpp"
#include "io/perf/importer.hpp"
#include "io/store/importer.hpp"
#include "io/vtune/importer.hpp"

namespace headroom {
namespace {

namespace fs = std::filesystem;

using ImporterList = std::vector<std::unique_ptr<Importer>>;

/// An experiment's folder holds a folder a run, which may hold one a repetition.
constexpr int deepest_nesting = 3;

[[noreturn]] void refuse_input(const fs::path& path, const ImporterList& importers) {
  if (!fs::exists(path)) throw InputError("{}: no such file or folder", path.string());
  if (!fs::is_directory(path) && !fs::is_regular_file(path))
    throw InputError("{} is a pipe or a device; save its content to a file first", path.string());
  std::vector<std::string_view> expected;
  for (const auto& importer : importers) expected.push_back(importer->format().description);
  const char* problem = fs::is_empty(path)       ? "is empty"
                        : fs::is_directory(path) ? "holds no run"
                                                 : "is of no known format";
  throw InputError("{} {}; expected {}", path.string(), problem, fmt::join(expected, ", or "));
}

/// To pass over such a file, if it is damaged, would make another run the reference.
bool is_named_like_a_run(const fs::path& file) {
  const std::string name = file.filename();
  return name.ends_with(".prv") || name.ends_with(".prv.gz") || name.ends_with(".h5");
}

bool is_recording_or_trace(const fs::path& path, const ImporterList& importers) {
  const auto measures = [](const auto& importer) {
    return importer->format().content == Content::samples || importer->format().content == Content::events;
  };
  const auto detects = [&](const auto& importer) { return !importer->detect(path).empty(); };
  // Another importer may come first, but asking them all at once would read every companion's file.
  return std::ranges::any_of(importers, [&](const auto& each) { return measures(each) && detects(each); }) &&
         measures(*std::ranges::find_if(importers, detects));
}

/// A companion's files must not hide the runs beside them, or those of an experiment, one folder further
/// down.
bool holds_recordings_or_traces(const fs::path& folder, const ImporterList& importers, int depth = 1) {
  return fs::is_directory(folder) &&
         std::ranges::any_of(fs::directory_iterator(folder), [&](const fs::path& entry) {
           return is_recording_or_trace(entry, importers) ||
                  (depth > 0 && holds_recordings_or_traces(entry, importers, depth - 1));
         });
}

std::vector<RunInput> detected_runs(Importer& importer, const fs::path& path, const ImporterList& importers) {
  const auto gives_way = [&] {
    return importer.format().content == Content::companion && holds_recordings_or_traces(path, importers);
  };
  std::vector<RunInput> runs;
  try {
    runs = importer.detect(path);
  } catch (const InputError&) {
    if (!gives_way()) throw;
  }
  if (!runs.empty() && gives_way()) runs.clear();
  for (RunInput& run : runs) run.format = importer.format().name;
  return runs;
}

std::vector<RunInput> runs_at(const fs::path& path, const ImporterList& importers, int depth) {
  for (const auto& importer : importers) {
    std::vector<RunInput> runs = detected_runs(*importer, path, importers);
    if (!runs.empty()) return runs;
  }
  std::vector<RunInput> runs;
  if (!fs::is_directory(path) || depth == deepest_nesting) return runs;
  const std::vector<fs::path> entries = entries_by_name(path);
  for (const bool takes_folders : {true, false}) {
    for (const fs::path& entry : entries) {
      if (fs::is_directory(entry) != takes_folders) continue;
      std::vector<RunInput> found = runs_at(entry, importers, depth + 1);
      if (found.empty() && !takes_folders && is_named_like_a_run(entry)) refuse_input(entry, importers);
      for (RunInput& run : found) {
        if (takes_folders) run.outer_folders.push_back(path);
        runs.push_back(std::move(run));
      }
    }
    if (!runs.empty()) break;
  }
  return runs;
}

std::vector<RunInput> runs_of_argument(const fs::path& path, const ImporterList& importers) {
  try {
    std::vector<RunInput> runs = runs_at(path, importers, 0);
    if (runs.empty()) refuse_input(path, importers);
    return runs;
  } catch (const fs::filesystem_error& error) {
    // In a folder that is closed to us, the error is about a name that a format has only looked for.
    fs::path closed = error.path1();
    std::error_code cause;
    while (!fs::exists(closed, cause) && cause == std::errc::permission_denied && closed.has_parent_path())
      closed = closed.parent_path();
    throw InputError("cannot read {}: {}", closed.string(), error.code().message());
  }
}

}  // namespace

Importers::Importers(const AnalysisOptions& options) : options_(options) {
  // The first that recognises an input takes it.
  importers_.push_back(perf::importer(options.filter, [this]() -> Binaries& { return binaries(); }));
  for (const auto make :
       {ovni::importer, ear::importer, paraver::importer, store_importer, maqao::importer, otf2::importer,
        cube::importer, hpctoolkit::importer, caliper::importer, gpu::importer, vtune::importer})
    importers_.push_back(make());
}

RunInput Importers::find_trace(const fs::path& path) {
  for (const auto& importer : importers_) {
    auto* const of_traces = dynamic_cast<TraceImporter*>(importer.get());
    std::optional<RunInput> trace = of_traces ? of_traces->detect_trace(path) : std::nullopt;
    if (!trace) continue;
    trace->format = importer->format().name;
    return *trace;
  }
  throw InputError("{} holds neither ovni's looms nor EAR's files; give a Paraver trace by its own name",
                   path.string());
}

Importer& Importers::of(const RunInput& run) {
  return **std::ranges::find(importers_, run.format, [](const auto& each) { return each->format().name; });
}

void Importers::read_beside(const RunInput& run, Measurement& into) {
  for (const auto& importer : importers_) {
    if (importer->format().name != run.format) importer->read_beside(run, into);
  }
}

SearchFolders& Importers::search_folders() {
  return search_folders_ ? *search_folders_ : search_folders_.emplace(options_.search_folders);
}

Binaries& Importers::binaries() { return binaries_ ? *binaries_ : binaries_.emplace(search_folders()); }

std::vector<RunInput> Importers::discover(const Texts& arguments) {
  std::vector<RunInput> all;
  for (const std::string& argument : arguments) {
    // A name may hold '=' too, so the path starts after the first one that leaves an existing path.
    std::size_t path_start = 0;
    std::error_code ignored;
    while (!fs::exists(argument.substr(path_start), ignored) &&
           argument.find('=', path_start) != std::string::npos)
      path_start = argument.find('=', path_start) + 1;
    const std::string name = argument.substr(0, path_start == 0 ? 0 : path_start - 1);
    const fs::path path = argument.substr(path_start);

    std::vector<RunInput> runs = runs_of_argument(path, importers_);
    for (RunInput& run : runs) {
      if (!name.empty()) run.name = runs.size() == 1 ? name : name + "/" + run.name;
      all.push_back(std::move(run));
    }
  }
  return all;
}

}  // namespace headroom
