#include "io/perf/importer.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <ranges>
#include <set>

#include "analysis/base/error.hpp"
#include "io/file/paths.hpp"
#include "io/perf/header.hpp"
#include "io/perf/rank_files.hpp"
#include "io/recording/layout.hpp"
#include "io/text/letter_case.hpp"

namespace headroom::perf {
namespace {

namespace fs = std::filesystem;

/// A file name split at "rank<R>".
struct RankName {
  std::string before;
  int rank = unknown_rank;
  std::string after;

  explicit RankName(const fs::path& path) : before(path.filename().string()) {
    const std::string lower = lower_case(before);
    const std::size_t word = lower.rfind("rank");
    if (word == std::string::npos) return;
    const std::size_t digits = std::min(lower.find_first_not_of("-_.", word + 4), lower.size());
    const auto [end, error] = std::from_chars(before.data() + digits, before.data() + before.size(), rank);
    if (error != std::errc()) return;
    after = end;
    before.resize(word);
  }

  std::string pattern() const { return rank == unknown_rank ? before : before + '/' + after; }
};

std::string folder_name(const fs::path& folder) { return fs::canonical(folder).filename().string(); }

std::string run_name(const fs::path& file) {
  std::string name = RankName(file).before;
  if (name.ends_with(".data")) name.resize(name.size() - 5);
  name.erase(name.find_last_not_of("-_.") + 1);
  return name.empty() || name == "perf" ? folder_name(fs::absolute(file).parent_path()) : name;
}

InputPart part_of(const fs::path& path) {
  InputPart part{.path = path.string(), .rank = RankName(path).rank};
  if (!fs::is_directory(path)) {
    part.bytes = fs::file_size(path);
    return part;
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(path))
    part.bytes += entry.is_regular_file() ? entry.file_size() : 0;
  return part;
}

/// What the names of a launch's files have in common. Without a rank they differ in a number: perf.data.PID.
std::string family_of(const fs::path& entry) {
  const RankName name(entry);
  std::string family = name.pattern();
  if (name.rank == unknown_rank && fs::is_regular_file(entry))
    std::erase_if(family, [](unsigned char letter) { return std::isdigit(letter); });
  return family;
}

/// Such as HOST.data.
bool is_freely_named(const fs::path& entry) {
  return entry.extension() == ".data" && entry.stem() != "perf" && RankName(entry).rank == unknown_rank;
}

/// Free names have only their ending in common, which a program's input may have too. So of the damaged ones
/// only the empty count, which is what a killed perf or a full disk leaves.
bool is_empty_recording(const fs::path& entry) {
  return is_freely_named(entry) && fs::is_regular_file(entry) && fs::is_empty(entry);
}

/// Files of a rank count by their name once one of them is perf data, so that the damaged ones are noticed,
/// and so that a folder of thousands is not opened file by file.
std::vector<fs::path> perf_files_in(const fs::path& folder) {
  std::vector<fs::path> entries = entries_by_name(folder);
  // perf renames an earlier output to *.old.
  std::erase_if(entries, [](const fs::path& entry) { return entry.extension() == ".old"; });
  std::set<std::string> patterns;
  for (const fs::path& entry : entries) {
    const std::string pattern = family_of(entry);
    const bool is_ours = pattern == "/.data";
    if (pattern != "/.json" && pattern != "/.probe" && pattern != "/.mpi" && !patterns.contains(pattern) &&
        (is_ours || is_perf_data(entry)))
      patterns.insert(pattern);
  }
  const auto is_known = [&](const fs::path& entry) { return patterns.contains(family_of(entry)); };
  const bool has_free_names =
      !patterns.empty() && std::ranges::all_of(entries | std::views::filter(is_known), is_freely_named);
  std::erase_if(entries, [&](const fs::path& entry) {
    return !is_known(entry) && !(has_free_names && is_empty_recording(entry));
  });
  return entries;
}

/// For a folder without rank files: leaving out a run would make another one the reference.
void refuse_hidden_runs(const fs::path& folder, const std::vector<fs::path>& files) {
  if (fs::exists(recording::side_file_path(folder, 0))) {
    throw InputError("{} is a recording without its samples: {} is missing. Record it again, or leave it out",
                     folder.string(), recording::data_path(folder, 0).filename().string());
  }
  if (files.empty()) return;
  for (const fs::path& entry : entries_by_name(folder)) {
    if (!fs::is_directory(entry) || !fs::exists(recording::data_path(entry, 0))) continue;
    throw InputError("{} holds both {} and folders of runs, such as {}; name the ones that you mean",
                     folder.string(), files.front().filename().string(), entry.filename().string());
  }
}

void add_part(RunInput& run, InputPart part) {
  const auto twin = std::ranges::find(run.files, part.rank, &InputPart::rank);
  if (twin != run.files.end())
    throw InputError("{} and {} are both rank {}; move one of them away", twin->path, part.path, part.rank);
  run.files.push_back(std::move(part));
}

std::vector<RunInput> find_perf_runs(const fs::path& path) {
  if (is_perf_data(path)) {
    const fs::path file = path.has_filename() ? path : path.parent_path();
    RunInput run{.name = run_name(file), .path = path.string(), .files = {part_of(file)}};
    recording::refuse_newer_format(fs::absolute(file).parent_path(), run.files.front().rank);
    run.files.front().is_only_part = true;
    return {run};
  }
  if (!fs::is_directory(path)) return {};
  recording::refuse_newer_format(path, 0);
  const std::vector<fs::path> files = perf_files_in(path);
  const auto has_rank = [](const fs::path& file) { return RankName(file).rank != unknown_rank; };
  if (std::ranges::none_of(files, has_rank)) refuse_hidden_runs(path, files);
  if (files.size() > 1 && std::ranges::none_of(files, has_rank)) {
    RunInput run{.name = folder_name(path), .path = path.string(), .has_guessed_ranks = true};
    for (int rank = 0; const fs::path& file : files) run.files.emplace_back(part_of(file)).rank = rank++;
    return {run};
  }
  std::vector<RunInput> runs;
  std::map<std::string, std::size_t> run_of_pattern;
  for (const fs::path& file : files) {
    const auto [entry, is_new] = run_of_pattern.try_emplace(RankName(file).pattern(), runs.size());
    if (is_new) runs.push_back({.name = run_name(file), .path = (has_rank(file) ? path : file).string()});
    add_part(runs[entry->second], part_of(file));
  }
  for (RunInput& run : runs) {
    run.files.front().is_only_part = run.files.size() == 1;
    run.pauses = pauses_of_ranks(run.files);
  }
  return runs;
}

class PerfImporter : public Importer {
 public:
  PerfImporter(const SampleFilter& filter, std::function<Binaries&()> binaries)
      : Importer({"perf", "a folder from 'headroom record', perf.data", Content::samples}),
        filter_(filter),
        binaries_(std::move(binaries)) {}

  std::vector<RunInput> detect(const std::filesystem::path& path) override { return find_perf_runs(path); }
  std::string_view options(const RunInput&) const override {
    return "search cpu target rules call-stack-mode inline-mode loop-mode usage-thresholds frame-thresholds "
           "cpus";
  }
  std::vector<InputPart> parts(const RunInput& run) const override { return run.files; }
  void read(const RunInput& run, const InputPart& part, Measurement& into) override {
    read_rank_files(part, run.pauses, filter_, binaries_(), into);
  }

 private:
  const SampleFilter& filter_;
  std::function<Binaries&()> binaries_;
};

}  // namespace

std::unique_ptr<Importer> importer(const SampleFilter& filter, std::function<Binaries&()> binaries) {
  return std::make_unique<PerfImporter>(filter, std::move(binaries));
}

}  // namespace headroom::perf
