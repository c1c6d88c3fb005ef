#include "io/output/output.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <list>
#include <random>
#include <thread>

#include "analysis/base/error.hpp"
#include "io/file/input_file.hpp"
#include "io/file/paths.hpp"
#include "io/file/pending_file.hpp"
#include "io/history/history_folder.hpp"
#include "io/recording/layout.hpp"
#include "io/store/store.hpp"

namespace headroom {
namespace {

namespace fs = std::filesystem;

/// Why the file at `entry`, if there is one, must stay; empty if it need not.
std::string objection_to_replacing(const fs::path& entry, OutputKind kind) {
  std::error_code ignored;  // writing reports the cause
  const fs::file_status status = fs::status(entry, ignored);
  if (!fs::exists(status)) return fs::is_symlink(entry, ignored) ? "is a link that leads nowhere" : "";
  // /dev/stdout leads through /proc, also to a plain file.
  const auto is_of_process = [](const fs::path& path) { return path.native().starts_with("/proc/"); };
  if (!fs::is_regular_file(status) || std::ranges::any_of(link_chain(entry), is_of_process))
    return "is a folder, pipe or device, not a plain file";
  try {
    if (InputFile(entry).size() == 0 || is_output_of_kind(entry, kind)) return {};
    if (store_kind_of(entry) == StoreKind::night) return "is a night of a history";
  } catch (const InputError&) {
    if (::access(entry.c_str(), R_OK) != 0 && errno == EACCES) return "exists and cannot be read";
    throw;
  }
  return fmt::format("exists and is not {}", description_of(kind));
}

/// Another job that writes the same pair takes the file away for a moment, so an objection must hold for a
/// file that stayed the same throughout.
std::string settled_objection(const fs::path& entry, OutputKind kind) {
  const auto identity = [&] {
    struct stat status{};
    ::lstat(entry.c_str(), &status);
    return std::tuple(status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  };
  for (int tries_left = 10;; --tries_left) {
    const auto before = identity();
    const auto is_settled = [&] { return tries_left == 0 || identity() == before; };
    try {
      if (std::string objection = objection_to_replacing(entry, kind); objection.empty() || is_settled())
        return objection;
    } catch (const InputError&) {
      if (is_settled()) throw;
    }
  }
}

bool is_in_place(const OutputContent& content) {
  try {
    const InputFile file(content.output.path);
    return file.size() == content.bytes.size() && file.read(0, file.size()) == content.bytes;
  } catch (const InputError&) {
    return false;
  }
}

void replace_all(const std::vector<OutputContent>& contents) {
  std::list<PendingFile> files;
  std::vector<PendingFile*> together;
  for (const auto& [output, bytes] : contents) {
    together.emplace_back(&files.emplace_back(output.path))->append(bytes);
    output.check();
  }
  PendingFile::commit_together(together);
}

}  // namespace

void Output::check_is_none_of(const std::vector<fs::path>& inputs) const {
  const fs::path entry = entry_path(path);
  for (const fs::path& input : inputs) {
    if (std::error_code missing; fs::equivalent(input, entry, missing) || entry_path(input) == entry)
      throw InputError("the output {} is the input {}; give it another name", path.string(), input.string());
  }
}

void Output::check() const {
  const fs::path entry = entry_path(path);
  const std::string objection = recording::is_file_of_recording(entry) ? "belongs to a recording"
                                : is_entry_of_history(entry)           ? "belongs to a history"
                                                                       : settled_objection(entry, kind);
  if (!objection.empty())
    throw InputError("{} {}, so it is not replaced; give the output another name", path.string(), objection);
}

void Output::try_writing() const { PendingFile(path).append("\n"); }

// Whoever renames last finds its last file in place, and so writes again unless all are its own.
void write_outputs(const std::vector<OutputContent>& contents) {
  constexpr int most_tries = 20;
  for (int tries = 1; tries <= most_tries; ++tries) {
    replace_all(contents);
    if (contents.size() < 2 || std::all_of(contents.begin(), contents.end() - 1, is_in_place) ||
        !is_in_place(contents.back()))
      return;
    std::this_thread::sleep_for(std::chrono::milliseconds(tries * (std::random_device{}() % 20)));
  }
  throw InputError("another process keeps replacing {}; give the output another name",
                   contents.front().output.path.string());
}

}  // namespace headroom
