#include "io/ovni/folder.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/file/input_file.hpp"
#include "io/file/privacy.hpp"
#include "io/ovni/models.hpp"
#include "io/text/json_numbers.hpp"
#include "io/text/letter_case.hpp"
#include "io/text/nesting.hpp"
#include "io/text/user_text.hpp"

namespace headroom::ovni {

/// Gives each loom the offset of its host from ovnisync's table, if that file exists.
void read_clock_offsets(const std::filesystem::path& path, std::vector<Loom>& looms);

namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr int newest_metadata_version = 3;

/// 7 for "proc.7" or "thread.7.obs".
std::optional<std::int64_t> number_in_name(const fs::path& path, std::string_view prefix) {
  const std::string name = path.filename().string();
  return name.starts_with(prefix) ? leading_number(name.substr(prefix.size())) : std::nullopt;
}

bool holds_stream(const fs::path& folder) {
  return fs::exists(folder / "stream.json") || fs::exists(folder / "stream.obs");
}

bool is_old_stream(const fs::directory_entry& entry) {
  const auto tid = number_in_name(entry.path(), "thread.");
  const fs::path name = entry.path().filename();
  return tid && (name == fmt::format("thread.{}", *tid) || name == fmt::format("thread.{}.obs", *tid)) &&
         entry.is_regular_file();
}

/// Follows links, since the looms of a trace may lie on several disks.
std::vector<fs::directory_entry> sorted_entries_under(const fs::path& folder) {
  constexpr int deepest_folder = 16;
  std::vector<fs::directory_entry> entries;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink);
       entry != end(entry); ++entry) {
    if (entry.depth() > deepest_folder) {
      throw InputError(
          "{}: a trace's folders may be nested {} deep at most; remove any link that leads in a circle",
          entry->path().string(), deepest_folder);
    }
    entries.push_back(*entry);
  }
  std::ranges::sort(entries);
  return entries;
}

/// An empty object if the key is missing.
const Json& member(const Json& object, const char* key) {
  static const Json none = Json::object();
  return object.contains(key) ? object[key] : none;
}

struct StreamOwner {
  std::string loom;
  std::optional<std::int64_t> pid, tid;

  /// From .../loom.L/proc.P/thread.T.
  static StreamOwner from_names(const fs::path& thread) {
    constexpr std::string_view prefix = "loom.";
    const std::string loom = thread.parent_path().parent_path().filename().string();
    return {loom.starts_with(prefix) ? loom.substr(prefix.size()) : "",
            number_in_name(thread.parent_path(), "proc."), number_in_name(thread, "thread.")};
  }
};

class FolderReader {
 public:
  explicit FolderReader(const fs::path& path) : path_(path), folder_{.source = path.string()} {}

  Folder read() && {
    for (const fs::directory_entry& entry : sorted_entries_under(path_)) {
      try {
        if (entry.is_directory() && holds_stream(entry.path())) add_stream(entry.path());
        if (is_old_stream(entry)) add_old_stream(entry.path());
      } catch (const Json::exception& error) {
        throw InputError("{}: its metadata is not as ovni writes it: {}", entry.path().string(),
                         error.what());
      }
    }
    if (looms_.empty())
      throw InputError("{} holds no ovni stream; expected loom.*/proc.*/thread.* under it", folder_.source);
    order_looms();
    read_clock_offsets(path_ / "clock-offsets.txt", folder_.looms);
    return std::move(folder_);
  }

 private:
  struct LoomParts {
    std::map<int, int> cpus;
    std::map<std::int64_t, Process> processes;
  };

  /// An empty object if the file is missing or damaged.
  Json read_metadata(const fs::path& path) {
    constexpr std::uint64_t most_bytes = 16 << 20;
    const std::string text = fs::exists(path) ? read_file(path, most_bytes) : "";
    check_nesting(path.string(), text);
    Json json = Json::parse(text, nullptr, false);
    if (!json.is_object()) {
      folder_.diagnostics.add(
          Severity::warning, "missing_metadata",
          fmt::format("{} is missing or is not JSON, so ranks, application ids and names of marks may be "
                      "missing; the events are used",
                      path.string()));
      return Json::object();
    }
    for (const char* key : {"version", "app_id", "rank", "pid", "tid", "finished", "cpus", "loom_cpus"}) {
      if (!fits_integers(member(json, key)) || !fits_integers(member(member(json, "ovni"), key)))
        throw InputError("{}: a number in '{}' is out of range; expected it as ovni wrote it", path.string(),
                         key);
    }
    if (json.value("version", 0) > newest_metadata_version) {
      throw InputError(
          "{} has metadata version {}, and versions up to {} are read; emulate the trace with "
          "ovniemu and give its cpu.prv",
          path.string(), json.value("version", 0), newest_metadata_version);
    }
    return json;
  }

  void add_stream(const fs::path& folder) {
    const Json json = read_metadata(folder / "stream.json");
    const Json& ovni = member(json, "ovni");
    if (ovni.value("part", "thread") != "thread") return;
    StreamOwner owner = StreamOwner::from_names(folder);
    owner.loom = ovni.value("loom", owner.loom);
    if (ovni.contains("pid")) owner.pid = ovni["pid"].get<std::int64_t>();
    if (ovni.contains("tid")) owner.tid = ovni["tid"].get<std::int64_t>();
    Process& process = add(owner, folder / "stream.obs", ovni.value("finished", 0) != 1);
    read_process(ovni, member(ovni, "loom_cpus"), process, looms_[owner.loom]);
    read_thread(json, folder / "stream.json", 11);
  }

  void add_old_stream(const fs::path& path) {
    const StreamOwner owner = StreamOwner::from_names(path);
    const fs::path thread_path = path.parent_path() / fmt::format("thread.{}.json", owner.tid.value_or(0));
    const bool has_own_metadata = fs::exists(thread_path);
    const Json thread = has_own_metadata ? read_metadata(thread_path) : Json::object();
    Process& process = add(owner, path, has_own_metadata && member(thread, "ovni").value("finished", 0) != 1);
    if (has_own_metadata) read_thread(thread, thread_path, 5);
    if (process.streams.size() > 1) return;
    const Json json = read_metadata(path.parent_path() / "metadata.json");
    read_process(json, member(json, "cpus"), process, looms_[owner.loom]);
    // Releases up to 1.4 do not name themselves.
    if (json.contains("version") || path.extension() == ".obs")
      folder_.release = std::max(folder_.release, 4);
  }

  Process& add(const StreamOwner& owner, const fs::path& path, bool was_left_open) {
    if (owner.loom.empty() || !owner.pid || !owner.tid) {
      throw InputError(
          "{}: neither its metadata nor its path (loom.L/proc.P/thread.T) says whose events these are",
          path.string());
    }
    Process& process = looms_[owner.loom].processes[*owner.pid];
    process.pid = *owner.pid;
    const auto twin = std::ranges::find(process.streams, *owner.tid, &Stream::tid);
    if (twin != process.streams.end()) {
      throw InputError("{} and {} are the same thread; give the folder of one trace only", twin->path,
                       path.string());
    }
    privacy_of_inputs().add(path);
    process.streams.push_back(
        {path.string(), fs::exists(path) ? fs::file_size(path) : 0, *owner.tid, was_left_open});
    return process;
  }

  void read_process(const Json& json, const Json& cpus, Process& process, LoomParts& loom) const {
    process.app_id = json.value("app_id", process.app_id);
    process.rank = json.value("rank", process.rank);
    for (const Json& cpu : cpus) {
      const int index = cpu.at("index").get<int>();
      if (index < 0 || index >= most_cpus_in_loom) {
        throw InputError("{}: its metadata has a CPU of index {}; expected 0 to {}",
                         process.streams.back().path, index, most_cpus_in_loom - 1);
      }
      loom.cpus[index] = cpu.at("phyid").get<int>();
    }
  }

  /// `oldest` is the first release that wrote such a file.
  void read_thread(const Json& json, const fs::path& path, Release oldest) {
    const Json& ovni = member(json, "ovni");
    const std::string version = member(ovni, "lib").value("version", "");
    const auto minor = version.starts_with("1.") ? leading_number(version.substr(2)) : std::nullopt;
    folder_.release = std::max({folder_.release, oldest, static_cast<Release>(minor.value_or(0))});
    for (const auto& [name, required] : member(ovni, "require").items())
      require(name, required.get<std::string>(), path);
    for (const auto& [key, definition] : member(ovni, "mark").items()) {
      Mark& mark = folder_.marks[index_in(key, most_marks, path)];
      mark.title = definition.value("title", mark.title);
      for (const auto& [value, label] : member(definition, "labels").items())
        mark.labels[leading_number(value).value_or(0)] = label.get<std::string>();
    }
    for (const auto& [key, counter] : member(member(json, "nosv"), "hwc").items())
      folder_.counters[index_in(key, most_counters, path)] = counter.at("name").get<std::string>();
  }

  static int index_in(const std::string& key, int limit, const fs::path& path) {
    const std::int64_t index = leading_number(key).value_or(-1);
    if (index < 0 || index >= limit)
      throw InputError("{}: a mark or counter is numbered '{}'; expected 0 to {}", path.string(), key,
                       limit - 1);
    return static_cast<int>(index);
  }

  /// A newer minor version only adds events, which are counted and skipped.
  void require(const std::string& name, const std::string& version, const fs::path& path) {
    const auto model = std::ranges::find(known_models, name, &Model::name);
    if (model == known_models.end()) return;
    if (leading_number(version).value_or(0) > model->major_version) {
      throw InputError(
          "{} requires version {} of the model {}, and versions up to {}.x are read; emulate the "
          "trace with ovniemu and give its cpu.prv",
          path.string(), version, name, model->major_version);
    }
    folder_.models.insert(model->letter);
  }

  /// By rank where all have one, else by name or pid.
  void order_looms() {
    for (auto& [name, parts] : looms_) {
      Loom& loom = folder_.looms.emplace_back(Loom{.name = name, .cpus = std::move(parts.cpus)});
      for (auto& [pid, process] : parts.processes) {
        std::ranges::sort(process.streams, {}, &Stream::tid);
        loom.processes.push_back(std::move(process));
      }
      std::ranges::stable_sort(loom.processes, {}, &Process::rank);
    }
    const auto lowest_rank = [](const Loom& loom) { return loom.processes.front().rank; };
    if (std::ranges::all_of(folder_.looms, [&](const Loom& loom) { return lowest_rank(loom) >= 0; }))
      std::ranges::stable_sort(folder_.looms, {}, lowest_rank);
  }

  fs::path path_;
  Folder folder_;
  std::map<std::string, LoomParts> looms_;
};

}  // namespace

void read_clock_offsets(const std::filesystem::path& path, std::vector<Loom>& looms) {
  constexpr double largest_offset_ns = 2e18;
  if (!std::filesystem::exists(path)) return;
  const std::string text = read_user_text(path);
  std::map<std::string, std::int64_t> offset_of_host;
  std::size_t number = 0;
  for (const std::string_view line : lines_of(text)) {
    ++number;
    const Texts words = words_of(line);
    if (words.empty() || words[0].starts_with('#')) continue;
    const bool is_heading = offset_of_host.empty() && is_absent(parse_number(words[0]));
    if (is_heading) continue;
    const double median = words.size() == 5 ? parse_number(words[2]) : absent;
    if (is_absent(median) || std::abs(median) > largest_offset_ns) {
      throw InputError(
          "{}, line {}: expected a rank, a host name and the median, mean and deviation of its "
          "clock's offset in ns, separated by blanks, as ovnisync writes them",
          path.string(), number);
    }
    offset_of_host[lower_case(words[1])] = static_cast<std::int64_t>(median);
  }
  if (offset_of_host.empty()) {
    throw InputError(
        "{} has no row of a rank, a host name and three offsets, separated by blanks; restore "
        "ovnisync's file, or remove it",
        path.string());
  }
  for (Loom& loom : looms) {
    const auto found = offset_of_host.find(lower_case(loom.host()));
    loom.has_clock_offset = found != offset_of_host.end();
    if (loom.has_clock_offset) loom.clock_offset_ns = found->second;
  }
}

std::uint64_t Loom::bytes() const {
  std::uint64_t sum = 0;
  for (const Process& process : processes) {
    for (const Stream& stream : process.streams) sum += stream.bytes;
  }
  return sum;
}

bool is_trace_folder(const fs::path& path) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, ignored)) {
    if (!entry.is_directory(ignored)) continue;
    if (entry.path().filename().string().starts_with("loom.") ||
        fs::exists(entry.path() / "stream.obs", ignored))
      return true;
  }
  return false;
}

Folder read_folder(const fs::path& path) { return FolderReader(path).read(); }

}  // namespace headroom::ovni
