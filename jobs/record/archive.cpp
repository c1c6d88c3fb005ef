#include "jobs/record/archive.hpp"

#include <fcntl.h>

#include <algorithm>
#include <set>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/binary/debug_search.hpp"
#include "io/binary/elf_file.hpp"
#include "io/file/input_file.hpp"
#include "io/file/pending_file.hpp"
#include "io/perf/sampled_binaries.hpp"
#include "io/recording/layout.hpp"
#include "jobs/system/text.hpp"

namespace headroom::jobs {
namespace {

namespace fs = std::filesystem;

/// Whether another rank has made a copy as private as `copy`, and so has told the user.
bool has_equally_private_copy(const fs::path& copy) {
  return std::ranges::any_of(fs::directory_iterator(copy.parent_path()), [&](const fs::path& other) {
    return !other.filename().string().starts_with('.') &&
           fs::status(other).permissions() == fs::status(copy).permissions();
  });
}

/// False if `source` is not the right file. That is asked again after copying, as it may change at any
/// moment.
bool copy_once(const fs::path& source, const fs::path& target, const std::function<bool()>& is_right) {
  if (fs::exists(target)) return true;
  if (!is_right()) return false;
  fs::create_directories(target.parent_path());
  const Turn turn(target, "copying");  // so that a thousand ranks do not all do it
  if (!turn.is_ours() || fs::exists(target)) return true;

  constexpr std::uint64_t piece_bytes = 1 << 20;
  const InputFile original(source);
  Privacy privacy;
  privacy.add(source);
  PendingFile copy(target, privacy);
  for (std::uint64_t offset = 0; offset < original.size(); offset += piece_bytes) {
    copy.append(original.read(offset, piece_bytes));
  }
  if (!is_right()) return false;
  if (copy.is_narrowed() && has_equally_private_copy(copy.temporary_path())) tell_narrowing_through(nullptr);
  copy.commit_if_new();
  return true;
}

bool copy_build(const fs::path& source, const fs::path& target, const std::string& build_id) {
  return copy_once(source, target, [&] { return build_id_of(source) == build_id; });
}

}  // namespace

std::optional<std::string> build_id_of(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return std::nullopt;
  try {
    return ElfFile(path).build_id();
  } catch (const InputError&) {
    return std::nullopt;
  }
}

Archive::Archive(fs::path folder, Notify notify)
    : folder_(std::move(folder)), notify_(std::move(notify)), start_(fs::file_time_type::clock::now()) {}

void Archive::add_programs(const Texts& command) const {
  for (const std::string& word : command) {
    const fs::path program = find_program(word);
    if (const auto build_id = build_id_of(program)) add(fs::canonical(program), *build_id);
  }
}

void Archive::hold_mapped_files(pid_t process) {
  // A line is "range permissions offset device inode path".
  for (const std::string& line : split(text_of(fmt::format("/proc/{}/maps", process)), '\n')) {
    const std::size_t path_start = line.find('/');
    if (path_start != std::string::npos && contains(line.substr(0, path_start), " r-xp "))
      hold(line.substr(path_start));
  }
  for (const std::string& child : split(text_of(fmt::format("/proc/{0}/task/{0}/children", process)), ' ')) {
    if (const auto pid = leading_number(child)) hold_mapped_files(static_cast<pid_t>(*pid));
  }
}

void Archive::hold(const std::string& path) {
  constexpr std::size_t most_open_files = 512;  // half of the usual `ulimit -n`
  if (held_by_path_.contains(path) || held_by_path_.size() >= most_open_files) return;
  if (const int number = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK); number >= 0) {
    held_by_path_.emplace(path, Descriptor(number));
  }
}

void Archive::add_sampled_binaries(const fs::path& perf_data, const std::vector<MappedFile>& more) const {
  std::set<std::pair<std::string, std::string>> binaries;
  for (const SampledBinary& binary : sampled_binaries(perf_data))
    binaries.emplace(binary.path, binary.build_id);
  for (const MappedFile& binary : more) binaries.emplace(binary.path, binary.build_id);
  for (const auto& [path, build_id] : binaries) {
    const bool is_file = !build_id.empty() || held_by_path_.contains(path) || build_id_of(path);
    if (path.starts_with('/') && is_file) add(path, build_id);
  }
}

void Archive::add(const std::string& path, const std::string& build_id) const {
  const auto held = held_by_path_.find(path);
  const fs::path source = held == held_by_path_.end() ? fs::path(path) : held->second.path();
  const fs::path target = build_id.empty() ? recording::unidentified_binary_path(folder_, path)
                                           : recording::binary_path(folder_, build_id);
  if (fs::exists(target)) return;
  const bool is_kept =
      build_id.empty()
          ? copy_once(source, target,
                      [&] { return build_id_of(source) && fs::last_write_time(source) <= start_; })
          : copy_build(source, target, build_id) || copy_build(path, target, build_id);
  // While another rank is copying the binary, it is not there yet, and that rank will do this.
  if (fs::exists(target)) {
    for (const auto& [suffix, file] : debug_files_by_suffix(with_debug_files(ElfImage(target), path)))
      copy_once(file, target.string() + suffix, [] { return true; });
  }
  if (!is_kept) {
    notify_(
        fmt::format("warning: {} was changed or removed during the run, so the recording has no copy of it. "
                    "If you have the "
                    "build that ran, give its folder to 'analyze --search'",
                    path));
  }
}

bool could_have_recorded(const fs::path& folder, const fs::path& program) {
  const auto build_id = build_id_of(program);
  if (!build_id) return true;
  if (!build_id->empty()) return fs::exists(recording::binary_path(folder, *build_id));
  const fs::path copy = recording::unidentified_binary_path(folder, fs::canonical(program));
  return fs::exists(copy) && fs::last_write_time(program) <= fs::last_write_time(copy);
}

}  // namespace headroom::jobs
