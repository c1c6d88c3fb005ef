#include "pipeline/parallel/readers.hpp"

#include <algorithm>
#include <set>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "analysis/runs/results.hpp"
#include "analysis/runs/rows.hpp"
#include "analysis/runs/secrets.hpp"
#include "analysis/threads/rows.hpp"
#include "io/file/privacy.hpp"
#include "pipeline/cli/hotspot_arguments.hpp"
#include "pipeline/cli/terminal.hpp"
#include "pipeline/parallel/collectives.hpp"
#include "pipeline/parallel/ear_reader.hpp"
#include "pipeline/parallel/ovni_reader.hpp"
#include "pipeline/parallel/perf_reader.hpp"
#include "pipeline/parallel/store_reader.hpp"
#include "pipeline/parallel/trace_reader.hpp"
#include "pipeline/parallel/whole_run_reader.hpp"
#include "stages/discover.hpp"
#include "stages/ear_runs.hpp"
#include "stages/gpu_runs.hpp"
#include "stages/maqao_runs.hpp"
#include "stages/ovni_runs.hpp"
#include "stages/perf_runs.hpp"
#include "stages/stored_runs.hpp"
#include "stages/trace_inputs.hpp"
#include "stages/vtune_runs.hpp"

namespace headroom {
namespace {

struct Reader {
  InputFormat format;
  ReadRuns read;
  /// Those of `reading_options` that have an effect on this format, with blanks between them.
  std::string_view options;
};

/// The options of `analyze` that take effect while a run is read. The sample filters have their own check.
constexpr std::string_view reading_options =
    "search cpu target rules call-stack-mode inline-mode loop-mode usage-thresholds frame-thresholds cpus "
    "view rows";

// The first format that recognises an input takes it.
constexpr Reader readers[] = {
    {{"perf", "a folder from 'headroom record', perf.data", find_perf_runs},
     read_perf_runs,
     "search cpu target rules call-stack-mode inline-mode loop-mode usage-thresholds frame-thresholds cpus"},
    {{"ovni", "a raw ovni folder", find_ovni_runs}, read_ovni_runs, "view rows"},
    {{"ear", "EAR's CSV files", find_ear_runs}, read_ear_runs, "view"},
    {{"paraver", "a Paraver trace (.prv, .prv.gz)", find_paraver_runs}, read_paraver_runs, "view"},
    {{"store", "a store from 'headroom analyze'", find_stored_runs}, read_stored_runs},
    {{"maqao", "a result folder of MAQAO ONE View", find_maqao_runs}, read_maqao_runs},
    {{gpu_format, "a GPU trace of Nsight Systems (SQLite, CSV) or rocprofv3 (CSV)", find_gpu_runs},
     [](const Ranks& ranks, const RunsToRead& runs, const Arguments&) {
       return read_whole_runs(ranks, runs, gpu_run_tables);
     }},
    {{"vtune", "a result folder or an exported report of VTune", find_vtune_runs},
     read_vtune_runs,
     "rules call-stack-mode inline-mode loop-mode usage-thresholds frame-thresholds cpus"},
};

/// Root only. Adds to the `tables` of the run `id` what another tool left beside the run's own files.
using ReadCompanion = void (*)(const RunInput& input, const std::string& id, Tables& tables);

// Each sees every run, whatever its format.
const std::vector<ReadCompanion> companions{join_ear_files, add_gpu_work};

bool takes_option(const RunInput& input, std::string_view option) {
  // VTune attributed the time of an exported report to callers itself.
  if (input.format == "vtune" && input.member.empty() && option == "call-stack-mode") return false;
  const Reader* reader =
      std::ranges::find(readers, input.format, [](const Reader& known) { return known.format.name; });
  return std::ranges::count(words_of(reader->options), option) > 0;
}

void check_reading_options(const std::vector<RunInput>& inputs, const Arguments& arguments) {
  const auto has_views = [](const RunInput& input) { return takes_option(input, "view"); };
  if (arguments.has("view") && std::ranges::none_of(inputs, has_views))
    throw InputError(
        "--view needs a trace among the runs; a store keeps only the views that it was made with");
  for (const std::string& option : words_of(reading_options)) {
    if (!arguments.has(option)) continue;
    std::map<std::string, std::string> format_of_path;
    for (const RunInput& input : inputs) {
      if (!takes_option(input, option)) format_of_path[input.path] = input.format;
    }
    if (format_of_path.empty()) continue;
    const auto& [path, format] = *format_of_path.begin();
    const std::size_t others = format_of_path.size() - 1;
    arguments.warn_of_unused({option},
                             fmt::format("{} ({} input){}", path, format,
                                         others > 0 ? fmt::format(", nor to {} more", others) : ""));
  }
}

/// Only recordings can be filtered. Other tools' profiles would pass for filtered beside one. A store may
/// have been filtered alike, and a trace has no samples to compare.
void check_filter(const std::vector<RunInput>& inputs, const Arguments& arguments) {
  const std::string filter = sample_filter(arguments).description;
  if (filter.empty()) return;
  const bool has_recording = std::ranges::count(inputs, "perf", &RunInput::format) > 0;
  std::set<std::string> unfiltered;
  for (const RunInput& input : inputs) {
    if (input.format == "perf") continue;
    if (!has_recording || input.format == "maqao" || input.format == "vtune")
      throw InputError("{} selects samples of perf recordings, and {} is {}; leave the option out", filter,
                       input.path, input.format == "store" ? "a store" : "another tool's result");
    unfiltered.insert(input.path);
  }
  for (const std::string& path : unfiltered) {
    print_message(fmt::format("warning: {} does not apply to {}, which is no recording", filter, path));
  }
}

}  // namespace

std::vector<RunInput> find_runs(const Ranks& ranks, const Arguments& arguments) {
  std::vector<RunInput> inputs;
  ranks.on_root([&] {
    std::vector<InputFormat> formats;
    for (const Reader& reader : readers) formats.push_back(reader.format);
    inputs = discover_runs(arguments.positional, formats);
    check_filter(inputs, arguments);
    check_reading_options(inputs, arguments);
  });
  broadcast(ranks, inputs);
  return inputs;
}

Tables read_runs(const Ranks& ranks, const std::vector<RunInput>& inputs, const Arguments& arguments) {
  std::map<std::string, Tables> tables_of_run;
  for (const Reader& reader : readers) {
    RunsToRead runs;
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      if (inputs[index].format != reader.format.name) continue;
      runs.inputs.push_back(inputs[index]);
      runs.ids.push_back(run_id(index));
    }
    if (runs.inputs.empty()) continue;
    std::vector<Tables> read = reader.read(ranks, runs, arguments);
    for (std::size_t index = 0; index < read.size(); ++index)
      tables_of_run[runs.ids[index]] = std::move(read[index]);
  }

  Tables tables;
  ranks.on_root([&] {
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      Tables run = std::move(tables_of_run.at(run_id(index)));
      for (const ReadCompanion read : companions) read(inputs[index], run_id(index), run);
      if (const Table* summary = run.find<SummaryRow>()) run.replace(masked_table(*summary));
      tables.add(run);
    }
    const auto takes_frames = [](const RunInput& input) { return takes_option(input, "frame-thresholds"); };
    if (tables.count<FrameRateRow>() == 0 && std::ranges::any_of(inputs, takes_frames))
      arguments.warn_of_unused({"frame-thresholds"}, "runs that mark no frames");
  });
  reduce(ranks, privacy_of_inputs());
  return tables;
}

}  // namespace headroom
