#include "jobs/record/kept_events.hpp"

#include <sys/mman.h>
#ifndef HEADROOM_WITHOUT_ZSTD
#include <zstd.h>
#endif

#include <bit>
#include <memory>
#include <span>
#include <utility>

namespace headroom::jobs {
namespace {

using probe::LoggedEnd;

/// How much larger events are in memory than in the file, when their times do not compress.
constexpr std::int64_t memory_for_each_byte = 12;
/// Without a budget, so many are encoded at once, while they are still in the cache.
constexpr std::int64_t batch_bytes = 512 << 10;

/// Compressed, if that is shorter.
std::string stored_column(const std::string& plain) {
#ifndef HEADROOM_WITHOUT_ZSTD
  static thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                         ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_minMatch, 7);  // times have many short repeats, by chance
  std::string packed(ZSTD_compressBound(plain.size()), '\0');
  const std::size_t bytes =
      ZSTD_compress2(context.get(), packed.data(), packed.size(), plain.data(), plain.size());
  if (bytes < plain.size()) return packed.substr(0, bytes);
#endif
  return plain;
}

/// The program pays for our page faults. Pages that are never touched cost nothing, whereas growing touches
/// each twice. All but the first pages are huge ones.
template <class Item>
void reserve_bytes(std::vector<Item>& items, std::int64_t bytes) {
  constexpr std::size_t huge_page_bytes = 2 << 20, first_bytes = 128 << 10;
  items.reserve(static_cast<std::size_t>(bytes) / sizeof(Item));
  std::size_t rest_bytes = items.capacity() * sizeof(Item);
  if (rest_bytes < huge_page_bytes) return;
  void* rest = items.data() + first_bytes / sizeof(Item);
  rest_bytes -= first_bytes;
  if (std::align(huge_page_bytes, huge_page_bytes, rest, rest_bytes))
    ::madvise(rest, rest_bytes, MADV_HUGEPAGE);
}

/// Empty if the columns are.
std::string chunk_of(std::uint32_t log, const probe::MpiColumns& columns) {
  if (columns[0].empty()) return {};
  probe::MpiChunkHeader header{log};
  probe::MpiColumns stored;
  for (const std::size_t index : {0U, 1U}) {
    stored[index] = stored_column(columns[index]);
    header.plain_bytes[index] = static_cast<std::uint32_t>(columns[index].size());
    header.stored_bytes[index] = static_cast<std::uint32_t>(stored[index].size());
  }
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + stored[0] + stored[1];
}

}  // namespace

/// Many windows stand better for the run, but each must span the ranks' iterations and the differences of
/// their clocks.
void EventWindows::halve(std::uint64_t spread_ns) {
  constexpr std::uint64_t wide_ns = 1 << 22, many = 32, few = 8;
  if (width_ns == period_ns) {
    period_ns = std::bit_ceil(std::max({spread_ns / many, std::min(spread_ns / few, 2 * wide_ns), 2UL}));
    width_ns = period_ns / 2;
  } else if (spread_ns / period_ns >= (width_ns > wide_ns ? many : few)) {
    period_ns *= 2;
  } else {
    width_ns /= 2;
  }
}

std::uint64_t default_event_bytes(int ranks) {
  return static_cast<std::uint64_t>(std::clamp(32'000'000 / std::max(ranks, 1), 8'000, 1'000'000));
}

KeptEvents::KeptEvents(std::optional<std::uint64_t> budget_bytes, std::uint64_t wall_offset_ns, Sink sink)
    : budget_bytes_(budget_bytes),
      windows_{wall_offset_ns},
      sink_(std::move(sink)),
      memory_bytes_(budget_bytes ? memory_for_each_byte * static_cast<std::int64_t>(*budget_bytes)
                                 : batch_bytes) {}

void KeptEvents::add_thread(std::uint32_t log) {
  Thread& thread = threads_.emplace_back();
  thread.total.log = log;
  if (threads_.size() > 1) return;
  reserve_bytes(thread.stretches, memory_bytes_);
  reserve_bytes(thread.ends, memory_bytes_);
}

void KeptEvents::make_room() {
  room_bytes_ = memory_bytes_;
  if (budget_bytes_) {
    halve();
    std::size_t used_bytes = 0;
    for (const Thread& thread : threads_)
      used_bytes += std::span(thread.stretches).size_bytes() + std::span(thread.ends).size_bytes();
    // The calls that are always kept may take more than all of it.
    room_bytes_ = std::max(memory_bytes_ - static_cast<std::int64_t>(used_bytes),
                           static_cast<std::int64_t>(used_bytes / 8));
    return;
  }
  for (Thread& thread : threads_) {
    if (thread.stretches.empty() && thread.ends.empty()) continue;
    if (!thread.writer) thread.writer = std::make_unique<probe::MpiLogWriter>();
    write(thread, encoded(thread, *thread.writer));
    thread.stretches.clear();
    thread.ends.clear();
  }
}

/// False, and nothing changes, if the calls that are always kept are at least half of all.
bool KeptEvents::halve() {
  std::uint64_t calls = 0;
  std::vector<std::uint64_t> times_ns;
  for (const Thread& thread : threads_) {
    for (const Stretch& stretch : thread.stretches) {
      if (!stretch.is_gap() && !stretch.is_always_kept() && calls++ % 64 == 0)
        times_ns.push_back(stretch.end_ns);
    }
  }
  if (calls <= always_kept_ || windows_.width_ns == 0) return false;
  // By quartiles, so that a few calls long before a busy phase do not leave that with one window.
  std::ranges::sort(times_ns);
  const std::size_t quarter = times_ns.size() / 4;
  windows_.halve(2 * (times_ns[times_ns.size() - 1 - quarter] - times_ns[quarter]));
  for (Thread& thread : threads_) thin(thread);
  return true;
}

void KeptEvents::thin(Thread& thread) const {
  using Run = std::pair<probe::CallSerial, probe::CallSerial>;  // the first and the last
  std::vector<Run> kept_runs{{0, 0}};
  std::size_t size = 0;
  for (probe::CallSerial serial = 0; Stretch stretch : thread.stretches) {
    const bool follows_gap = size > 0 && thread.stretches[size - 1].is_gap();
    serial += stretch.calls();
    if (!stretch.is_gap() && is_kept(stretch.end_ns, stretch.is_always_kept())) {
      if (follows_gap) kept_runs.emplace_back(serial, serial);
      kept_runs.back().second = serial;
    } else {
      stretch.content = Stretch::of_gap(stretch.calls());
      if (follows_gap) {
        stretch.begin_ns = thread.stretches[--size].begin_ns;
        stretch.content += thread.stretches[size].content;
      }
    }
    thread.stretches[size++] = stretch;
  }
  thread.stretches.resize(size);

  kept_runs.emplace_back(UINT64_MAX, UINT64_MAX);
  auto run = kept_runs.begin();  // the first that ends no earlier than the call that was last looked up
  const auto if_kept = [&](probe::CallSerial serial) {
    if (serial == 0) return serial;
    if (serial > run->second || (run != kept_runs.begin() && serial <= run[-1].second))
      run = std::ranges::lower_bound(kept_runs, serial, {}, &Run::second);
    return serial >= run->first ? serial : 0;
  };
  size = 0;
  for (const LoggedEnd& end : thread.ends) {
    const probe::CallSerial posting = if_kept(end.posting), completing = if_kept(end.completing);
    if (!is_of_use(end.kind, posting, completing)) continue;
    LoggedEnd& kept = thread.ends[size++] = end;
    kept.posting = posting;
    kept.completing = completing;
  }
  thread.ends.resize(size);
}

std::string KeptEvents::encoded(const Thread& thread, probe::MpiLogWriter& writer) {
  constexpr std::size_t chunk_bytes = 256 << 10;
  std::string chunks;
  const auto add = [&](const auto& entry) {
    writer.add(entry);
    if (writer.bytes() >= chunk_bytes) chunks += chunk_of(thread.total.log, writer.take());
  };
  auto end = thread.ends.begin();
  const auto add_ends = [&] {
    for (; end != thread.ends.end() && std::max(end->posting, end->completing) <= writer.serial(); ++end)
      add(*end);
  };
  add_ends();
  for (const Stretch& stretch : thread.stretches) {
    if (stretch.is_gap()) {
      add(probe::LoggedGap{stretch.calls(), stretch.begin_ns, stretch.end_ns});
    } else {
      add(probe::LoggedCall{stretch.begin_ns, stretch.end_ns, stretch.site()});
    }
    add_ends();
  }
  return chunks + chunk_of(thread.total.log, writer.take());
}

void KeptEvents::write(Thread& thread, const std::string& chunks) {
  thread.total.bytes += chunks.size();
  sink_(chunks);
}

std::vector<KeptEvents::ThreadLog> KeptEvents::finish() {
  std::vector<std::string> chunks(threads_.size());
  if (!budget_bytes_) make_room();
  while (budget_bytes_) {
    std::uint64_t bytes = 0;
    for (std::size_t index = 0; index < threads_.size(); ++index) {
      probe::MpiLogWriter writer;
      bytes += (chunks[index] = encoded(threads_[index], writer)).size();
    }
    if (bytes <= *budget_bytes_ || !halve()) break;
  }
  std::vector<ThreadLog> logs;
  for (std::size_t index = 0; index < threads_.size(); ++index) {
    write(threads_[index], chunks[index]);
    logs.push_back(threads_[index].total);
  }
  return logs;
}

}  // namespace headroom::jobs
