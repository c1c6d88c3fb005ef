#include "jobs/probe/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>

#include "io/file/paths.hpp"
#include "jobs/probe/calls.hpp"
#include "jobs/probe/interpose.hpp"
#include "jobs/probe/thread.hpp"

namespace headroom::probe {
namespace {

constexpr std::uint64_t unknown_name = 0, not_a_file = 1;

/// Only the pages that are used take memory. A higher descriptor is looked up on each call.
constinit std::array<std::atomic<std::uint64_t>, 1 << 16> name_of_descriptor{};
constinit std::atomic<unsigned> used_descriptors = 0;

/// Leaves it in the channel. Empty if the descriptor is not open.
std::string_view read_path(FileTallies& files, int descriptor) {
  std::array<char, 32> link{"/proc/thread-self/fd/"};  // the process has none once its main thread has ended
  std::to_chars(&link[std::string_view(link.data()).size()], &link.back(), descriptor);
  const long bytes = system_call(SYS_readlinkat, AT_FDCWD, link.data(), files.path.data(), files.path.size());
  const std::string_view path =
      without_deleted_mark({files.path.data(), static_cast<std::size_t>(std::max(bytes, 0L))});
  files.path_name = unknown_name;
  files.path_bytes = path.size();
  return path;
}

std::uint64_t look_up_name(FileTallies& files, int descriptor) {
  struct stat status{};
  if (system_call(SYS_fstat, descriptor, &status) != 0) return unknown_name;
  if (!S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode)) return not_a_file;
  const std::string_view path = read_path(files, descriptor);
  if (!path.starts_with('/')) return not_a_file;
  for (const std::string_view place : {"/proc/", "/sys/", "/dev/shm/", "/dev/mqueue/", "/memfd:"}) {
    if (path.starts_with(place)) return not_a_file;
  }
  std::uint64_t hash = 0xcbf2'9ce4'8422'2325;  // FNV-1a
  for (const char letter : path) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100'0000'01b3;
  return files.path_name = std::max(hash ^ hash >> 32, not_a_file + 1);
}

[[gnu::noinline]] std::uint64_t learn_name(int descriptor) {
  const Writer writer;
  if (!writer) return unknown_name;
  const std::uint64_t name = look_up_name(this_thread.channel->files, descriptor);
  const auto index = static_cast<unsigned>(descriptor);
  if (index >= name_of_descriptor.size() || !is_this_process()) return name;
  for (unsigned used = used_descriptors;
       used <= index && !used_descriptors.compare_exchange_weak(used, index + 1);) {
  }
  name_of_descriptor[index].store(name, std::memory_order_relaxed);
  return name;
}

std::uint64_t stored_name(int descriptor) {
  const auto index = static_cast<unsigned>(descriptor);
  return index < name_of_descriptor.size() ? name_of_descriptor[index].load(std::memory_order_relaxed)
                                           : unknown_name;
}

[[gnu::noinline]] FileUse& make_tally(const Writer& writer, FileTally& place, const FileCall& call) {
  FileTallies& files = this_thread.channel->files;
  if (place.name != unknown_name && !writer.send(MessageKind::file_tally, bytes_of(place)))
    files.unsent += place.use;
  place = {};
  if (files.path_name != call.name) read_path(files, call.descriptor);
  if (!writer.send(MessageKind::file_path, bytes_of(call.name), {files.path.data(), files.path_bytes}))
    return files.unsent;
  place.name = call.name;
  return place.use;
}

FileUse& use_of(const Writer& writer, const FileCall& call) {
  constexpr std::size_t most_probes = 8;
  auto& tallies = this_thread.channel->files.by_name;
  const auto at = [&](std::uint64_t step) -> FileTally& {
    return tallies[(call.name + step) % tallies.size()];
  };
  for (std::size_t step = 0; step < most_probes; ++step) {
    if (at(step).name == call.name) return at(step).use;
    if (at(step).name == unknown_name) return make_tally(writer, at(step), call);
  }
  return make_tally(writer, at(now_ns() / 32 % most_probes), call);
}

}  // namespace

std::uint64_t file_name_of(int descriptor) {
  std::uint64_t name = stored_name(descriptor);
  if (name == unknown_name && descriptor >= 0) name = learn_name(descriptor);
  return name == not_a_file ? 0 : name;
}

std::uint64_t known_file_name_of(int descriptor) {
  const std::uint64_t name = stored_name(descriptor);
  return name == not_a_file ? 0 : name;
}

void forget_descriptors(unsigned first, unsigned last) {
  for (unsigned index = first; index <= last && index < used_descriptors; ++index)
    name_of_descriptor[index].store(unknown_name, std::memory_order_relaxed);
}

void note_file_call(const FileCall& call, std::uint64_t return_address) {
  if (call.name == 0) return;
  const Writer writer;
  if (!writer) return;
  FileUse& use = use_of(writer, call);
  ++use.calls;
  use.time_ns += call.duration_ns;
  if (call.function < first_upkeep_function) {
    const bool reads = call.function < first_writing_function;
    ++(reads ? use.reads : use.writes);
    (reads ? use.read_bytes : use.write_bytes) += call.bytes;
  }
  // Calls through a library share their return address, and often their depth. A few bits of the file's name
  // tell most of those apart.
  constexpr std::uint64_t long_call_ns = 1'000'000;
  tally_call(writer,
             {.kind = TallyKind::call,
              .detail = static_cast<std::uint16_t>(file_call_base + call.function),
              .subject = reinterpret_cast<std::uint64_t>(__builtin_frame_address(0)) ^ call.name << 60,
              .place = return_address},
             call.duration_ns, call.bytes, long_call_ns);
}

}  // namespace headroom::probe
