#include "jobs/probe/runtimes.hpp"

#include <link.h>
#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "jobs/probe/interpose.hpp"
#include "jobs/probe/process.hpp"

namespace headroom::probe {
namespace {

constinit Entries linked_entries{};
constinit const Entries no_entries{};

bool is_runtime(const Entries& entries) {
  return std::ranges::any_of(entries, [](void* function) { return function != nullptr; });
}

bool is_ours(std::uint64_t address) {
  return address >= reinterpret_cast<std::uint64_t>(&__ehdr_start) &&
         address < reinterpret_cast<std::uint64_t>(&etext);
}

Entries entries_in(void* handle) {
  Entries entries{};
  if (::dlsym(handle, "omp_init_lock") || ::dlsym(handle, "GOMP_parallel")) {
    std::ranges::transform(runtime_entries, entries.begin(), [&](std::string_view name) {
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are literals
      void* function = ::dlsym(handle, name.data());
      return is_ours(reinterpret_cast<std::uint64_t>(function)) ? nullptr : function;
    });
  }
  ::dlerror();
  return entries;
}

/// Gives equal entries one lasting place.
const Entries* kept(const Entries& entries) {
  struct Node {
    Entries entries;
    const Node* next;
  };
  static constinit std::atomic<const Node*> first = nullptr;
  for (const Node* node = first; node; node = node->next) {
    if (node->entries == entries) return &node->entries;
  }
  void* memory = ::mmap(nullptr, sizeof(Node), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return &no_entries;
  auto* node = new (memory) Node{entries, first};
  while (!first.compare_exchange_weak(node->next, node)) {
  }
  return &node->entries;
}

struct LoadedBinary {
  const char* name = nullptr;  ///< null if none was found
  std::size_t order = 0;       ///< of loading
  std::uint64_t begin = UINT64_MAX;
  std::uint64_t end = 0;
  std::uint64_t unloads = 0;  ///< of any binary, so far
};

template <class Test>
LoadedBinary first_binary(Test test) {
  struct Search {
    Test test;
    LoadedBinary binary;
  } search{test, {}};
  const auto visit = [](dl_phdr_info* info, std::size_t, void* data) {
    auto& [passes, binary] = *static_cast<Search*>(data);
    binary = {.name = info->dlpi_name, .order = binary.order + 1, .unloads = info->dlpi_subs};
    for (std::size_t index = 0; index < info->dlpi_phnum; ++index) {
      const ElfW(Phdr)& segment = info->dlpi_phdr[index];
      if (segment.p_type != PT_LOAD) continue;
      binary.begin = std::min(binary.begin, info->dlpi_addr + segment.p_vaddr);
      binary.end = std::max(binary.end, info->dlpi_addr + segment.p_vaddr + segment.p_memsz);
    }
    return passes(binary) ? 1 : 0;
  };
  return ::dl_iterate_phdr(visit, &search) != 0 ? search.binary : LoadedBinary{};
}

LoadedBinary binary_at(std::uint64_t address) {
  return first_binary(
      [=](const LoadedBinary& binary) { return address >= binary.begin && address < binary.end; });
}

/// Those of the binary itself and of what it depends on.
Entries entries_near(const LoadedBinary& binary) {
  void* handle = binary.name && *binary.name ? ::dlopen(binary.name, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  const Entries entries = handle ? entries_in(handle) : no_entries;
  if (handle) ::dlclose(handle);
  ::dlerror();
  return entries;
}

/// As the loader binds: first to a runtime that was global when the binary came, then to its own. After a
/// tail call the binary may be one that has none, and any runtime is then the best guess.
Entries entries_for(const LoadedBinary& binary) {
  const Entries global = entries_in(RTLD_NEXT);
  Entries entries = entries_near(binary);
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const auto address = reinterpret_cast<std::uint64_t>(global[index]);
    if (address != 0 && (!entries[index] || binary_at(address).order < binary.order))
      entries[index] = global[index];
  }
  for (std::size_t order = 1; !is_runtime(entries); ++order) {
    const LoadedBinary other = first_binary([=](const LoadedBinary& each) { return each.order == order; });
    if (!other.name) break;
    entries = entries_near(other);
  }
  return entries;
}

[[gnu::noinline]] RuntimeScope opened_runtime_of(std::uint64_t address) {
  static constinit thread_local std::array<RuntimeScope, 4> recent;
  static constinit thread_local std::uint64_t known_unloads = 0;
  const KeptErrno kept_errno;
  const std::uint64_t unloads = first_binary([](const LoadedBinary&) { return true; }).unloads;
  if (unloads != known_unloads) recent = {};
  known_unloads = unloads;
  for (const RuntimeScope& scope : recent) {
    if (scope.holds(address)) return scope;
  }
  const LoadedBinary binary = binary_at(address);
  std::shift_right(recent.begin(), recent.end(), 1);
  return recent.front() = {binary.begin, binary.end, kept(entries_for(binary))};
}

}  // namespace

void look_up_linked_runtime() { linked_entries = entries_in(RTLD_NEXT); }

RuntimeScope runtime_of(std::uint64_t address, std::size_t wanted_entry) {
  if (!linked_entries[wanted_entry]) start_process();
  if (linked_entries[wanted_entry]) return {.entries = &linked_entries};
  // A call that returns into the probe is the tail call of a region's body.
  if (team_runtime.entries && (team_runtime.holds(address) || is_ours(address))) return team_runtime;
  return opened_runtime_of(address);
}

}  // namespace headroom::probe
