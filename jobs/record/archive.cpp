#include "jobs/record/archive.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <set>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/file/input_file.hpp"
#include "io/file/pending_file.hpp"
#include "io/recording/elf_headers.hpp"
#include "io/recording/layout.hpp"
#include "jobs/system/installation.hpp"
#include "jobs/system/node.hpp"
#include "jobs/system/text.hpp"

namespace headroom::jobs {
namespace {

namespace fs = std::filesystem;
using recording::ElfHeaders;

constexpr const char* system_debug_folder = "/usr/lib/debug";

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

  const InputFile original(source);
  Privacy privacy;
  privacy.add(source);
  PendingFile copy(target, privacy);
  copy.skip_flush();
  std::string piece(256 << 10, '\0');
  for (std::uint64_t offset = 0; offset < original.size(); offset += piece.size())
    copy.append({piece.data(), original.read_into(offset, piece)});
  if (!is_right()) return false;
  if (copy.is_narrowed() && has_equally_private_copy(copy.temporary_path())) tell_narrowing_through(nullptr);
  copy.commit_if_new();
  return true;
}

bool copy_build(const fs::path& source, const fs::path& target, const std::string& build_id) {
  return copy_once(source, target, [&] { return build_id_of(source) == build_id; });
}

bool holds_dwarf(const ElfHeaders& elf) {
  return elf.section(".debug_info").size + elf.section(".zdebug_info").size > 0;
}

/// To a supplement or to split DWARF.
bool may_refer_to_other_files(const ElfHeaders& elf) {
  if (elf.section(".gnu_debugaltlink").size + elf.section(".debug_sup").size +
          elf.section(".zdebug_addr").size >
      0)
    return true;
  const ElfHeaders::Part names = elf.section(".debug_str");
  return elf.section(".debug_addr").size > 0 &&
         (names.is_compressed || names.size == 0 || contains(elf.bytes_of(names), ".dwo"));
}

/// Whether any file lies where the separate debug file of a binary is looked for.
bool may_have_debug_file(const ElfHeaders& elf, const fs::path& original) {
  std::error_code ignored;
  if (fs::exists(original.string() + ".debug", ignored)) return true;
  const std::string link = elf.bytes_of(elf.section(".gnu_debuglink"));
  const fs::path name = fs::path(link.substr(0, link.find('\0'))).filename();
  const fs::path folder = original.parent_path();
  return !name.empty() &&
         std::ranges::any_of(
             std::array{folder, folder / ".debug", system_debug_folder / folder.relative_path()},
             [&](const fs::path& place) { return fs::exists(place / name, ignored); });
}

}  // namespace

std::optional<std::string> build_id_of(const fs::path& path) {
  const std::optional<ElfHeaders> elf = ElfHeaders::at(path);
  return elf ? std::optional(elf->build_id()) : std::nullopt;
}

void keep_copy(const fs::path& source, const fs::path& target) {
  copy_once(source, target, [] { return true; });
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
  if (held_by_path_.contains(path)) return;
  const int number = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (number < 0) return;
  Descriptor file(number);
  // Sampling and copying need descriptors too. A file that is not held is copied from its path.
  if (number < std::min<std::int64_t>(open_file_limit() / 2, 512))
    held_by_path_.emplace(path, std::move(file));
}

void Archive::add_binaries(const std::vector<MappedFile>& files) const {
  std::set<std::pair<std::string, std::string>> binaries;
  for (const MappedFile& binary : files) binaries.emplace(binary.path, binary.build_id);
  for (const auto& [path, build_id] : binaries) {
    const auto held = held_by_path_.find(path);
    const bool is_binary =
        !build_id.empty() || build_id_of(held == held_by_path_.end() ? fs::path(path) : held->second.path());
    if (path.starts_with('/') && is_binary) add(path, build_id);
  }
}

// Most binaries have their debug information within, or in a debug package, or none. Only the others are
// worth starting the large program, which reads DWARF.
void Archive::add_debug_files(const fs::path& copy, const std::string& original) const {
  std::optional<ElfHeaders> elf = ElfHeaders::at(copy);
  if (!elf) return;
  bool needs_search = false;
  if (!holds_dwarf(*elf) || elf->section(".symtab").size == 0) {
    const std::string id = elf->build_id();
    const fs::path packaged = id.size() > 2 ? fmt::format("{}/.build-id/{}/{}.debug", system_debug_folder,
                                                          id.substr(0, 2), id.substr(2))
                                            : "";
    const bool is_packaged = !packaged.empty() && copy_build(packaged, copy.string() + ".debug", id);
    needs_search = !is_packaged && may_have_debug_file(*elf, original);
    if (is_packaged && !holds_dwarf(*elf)) elf = ElfHeaders::at(packaged);
  }
  if (!needs_search && !(elf && holds_dwarf(*elf) && may_refer_to_other_files(*elf))) return;
  try {
    const Texts command{installed_file(main_program_name), std::string(keep_debug_files_word), copy,
                        original};
    if (Child(command, [] {}).wait().status != 0) throw InputError("{} failed", main_program_name);
  } catch (const InputError& error) {
    notify_(fmt::format("warning: the recording may lack debug files of {}: {}", original, error.what()));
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
  if (fs::exists(target)) add_debug_files(target, path);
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
