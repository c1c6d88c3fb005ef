// A collector for the ITT API. The program's stub opens the library that INTEL_LIBITTNOTIFY64 names and, as
// this one has no __itt_api_init, looks up each function by name; those that are missing do nothing.

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "jobs/probe/interpose.hpp"
#include "jobs/probe/process.hpp"
#include "jobs/probe/scratch.hpp"
#include "jobs/probe/thread.hpp"

namespace headroom::probe {
namespace {

/// The stub makes these too, before it has opened the collector; only what is named here is relied on.
struct Domain {
  int is_enabled;
  const char* name;
  std::array<void*, 4> unused;
};
struct StringHandle {
  const char* text;
  std::array<void*, 4> unused;
};
struct TaskId {
  std::uint64_t first, second, third;
};

/// One for each text; the text follows it in memory.
struct Name {
  Domain domain;
  StringHandle handle;
  const Name* next;
};

constexpr std::size_t longest_name = 255;
constexpr const char* no_name = "[unnamed]";

/// Null once the space is spent; the API allows that.
Name* new_name(std::string_view text) {
  constexpr std::size_t space_bytes = 16 << 20;
  static constinit std::atomic<void*> space = nullptr;
  static constinit std::atomic<std::size_t> used_bytes = 0;
  if (void* none = nullptr; !space) {
    const KeptErrno kept;
    void* mapped = ::mmap(nullptr, space_bytes, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) return nullptr;
    if (!space.compare_exchange_strong(none, mapped)) ::munmap(mapped, space_bytes);
  }
  const std::size_t bytes = sizeof(Name) + (text.size() / 8 + 1) * 8;
  const std::size_t offset = used_bytes.fetch_add(bytes);
  if (offset + bytes > space_bytes) return nullptr;
  char* place = static_cast<char*>(space.load()) + offset;
  char* copy = place + sizeof(Name);
  std::ranges::copy(text, copy);
  // libomp reports its regions and barriers as frames, each in a domain of its own.
  return new (place) Name{.domain = {text.find("$omp$") == text.npos, copy}, .handle = {copy}};
}

const Name* name_for(const char* given) {
  static constinit std::array<std::atomic<const Name*>, 1024> by_hash{};
  start_process();
  if (!given) return nullptr;
  const std::string_view text(given);
  std::size_t hash = 0;
  for (const char letter : text) hash = 31 * hash + static_cast<unsigned char>(letter);
  std::atomic<const Name*>& first = by_hash[hash % by_hash.size()];
  Name* made = nullptr;
  for (const Name* known = first;;) {
    for (const Name* name = known; name; name = name->next) {
      if (name->handle.text == text) return name;
    }
    if (!made) made = new_name(text);
    if (!made) return nullptr;
    made->next = known;
    if (first.compare_exchange_strong(known, made)) return made;
  }
}

bool send_name(const Writer& writer, const char* name) {
  return writer.send(MessageKind::name, bytes_of(name), {name, ::strnlen(name, longest_name)});
}

void add_interval(const char* domain, const char* task, std::uint64_t begin_ns, std::uint64_t end_ns) {
  const Writer writer;
  if (!writer || end_ns < begin_ns) return;
  const std::uint64_t duration_ns = end_ns - begin_ns;
  Tally& tally =
      writer.tally({.kind = task ? TallyKind::task : TallyKind::frame,
                    .subject = reinterpret_cast<std::uint64_t>(domain),
                    .place = task ? reinterpret_cast<std::uint64_t>(task) : duration_bin(duration_ns)});
  if (tally.reported == 0 && send_name(writer, domain) && (!task || send_name(writer, task)))
    tally.reported = 1;
  tally.durations += Durations::of_one(duration_ns);
  if (duration_ns >= control->shortest_interval_ns.load(std::memory_order_relaxed))
    writer.send(MessageKind::interval, bytes_of(IntervalBody{tally.key, begin_ns, end_ns}));
}

const char* name_of(const Domain* domain) { return domain && domain->name ? domain->name : no_name; }

/// Ends the domain's open frame, which any thread may have begun, and begins the next unless that is 0.
void turn_frame(const Domain* domain, std::uint64_t time_ns, std::uint64_t next_begin_ns) {
  struct OpenFrame {
    std::atomic<const Domain*> domain;
    std::atomic<std::uint64_t> begin_ns;
  };
  static constinit std::array<OpenFrame, 256> open_frames{};
  for (OpenFrame& frame : open_frames) {
    const Domain* owner = frame.domain;
    if (!owner && frame.domain.compare_exchange_strong(owner, domain)) owner = domain;
    if (owner != domain) continue;
    const std::uint64_t begin_ns = frame.begin_ns.exchange(next_begin_ns);
    if (begin_ns != 0) add_interval(name_of(domain), nullptr, begin_ns, time_ns);
    return;
  }
}

}  // namespace

HEADROOM_EXPORT const char* __itt_api_version() { return "headroom"; }
HEADROOM_EXPORT std::uint64_t __itt_get_timestamp() { return now_ns(); }

HEADROOM_EXPORT const void* __itt_domain_create(const char* text) {
  const Name* name = name_for(text);
  return name ? &name->domain : nullptr;
}

HEADROOM_EXPORT const void* __itt_string_handle_create(const char* text) {
  const Name* name = name_for(text);
  return name ? &name->handle : nullptr;
}

// A task or frame counts if it begins outside a pause.
HEADROOM_EXPORT void __itt_task_begin(const void* domain, TaskId /*id*/, TaskId /*parent*/,
                                      const void* name) {
  if (!this_thread.channel) return;
  auto& open_tasks = scratch_of(*this_thread.channel).open_tasks;
  const std::size_t depth = this_thread.open_tasks++;
  if (depth >= open_tasks.size()) return;
  const auto* handle = static_cast<const StringHandle*>(name);
  open_tasks[depth] = {name_of(static_cast<const Domain*>(domain)),
                       handle && handle->text ? handle->text : no_name, is_collecting() ? now_ns() : 0};
}

HEADROOM_EXPORT void __itt_task_end(const void* /*domain*/) {
  if (!this_thread.channel || this_thread.open_tasks == 0) return;
  const auto& open_tasks = scratch_of(*this_thread.channel).open_tasks;
  if (--this_thread.open_tasks >= open_tasks.size()) return;
  const OpenTask& task = open_tasks[this_thread.open_tasks];
  if (task.begin_ns != 0) add_interval(task.domain, task.name, task.begin_ns, now_ns());
}

HEADROOM_EXPORT void __itt_frame_begin_v3(const void* domain, const void* /*id*/) {
  const std::uint64_t time_ns = now_ns();
  turn_frame(static_cast<const Domain*>(domain), time_ns, is_collecting() ? time_ns : 0);
}

HEADROOM_EXPORT void __itt_frame_end_v3(const void* domain, const void* /*id*/) {
  turn_frame(static_cast<const Domain*>(domain), now_ns(), 0);
}

HEADROOM_EXPORT void __itt_frame_submit_v3(const void* domain, const void* /*id*/, std::uint64_t begin_ns,
                                           std::uint64_t end_ns) {
  constexpr std::uint64_t ends_now = UINT64_MAX;
  if (!is_collecting()) return;
  add_interval(name_of(static_cast<const Domain*>(domain)), nullptr, begin_ns,
               end_ns == ends_now ? now_ns() : end_ns);
}

}  // namespace headroom::probe
