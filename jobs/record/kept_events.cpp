#include "jobs/record/kept_events.hpp"

#ifndef HEADROOM_WITHOUT_ZSTD
#include <zstd.h>
#endif

#include <bit>
#include <memory>
#include <utility>

namespace headroom::jobs {
namespace {

using probe::LoggedEnd;

constexpr std::uint64_t largest_chunk_bytes = 256 << 10;

/// Compressed, if that is shorter.
std::string stored_column(const std::string& plain) {
#ifndef HEADROOM_WITHOUT_ZSTD
  static thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                         ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string packed(ZSTD_compressBound(plain.size()), '\0');
  const std::size_t bytes =
      ZSTD_compress2(context.get(), packed.data(), packed.size(), plain.data(), plain.size());
  if (bytes < plain.size()) return packed.substr(0, bytes);
#endif
  return plain;
}

bool has_its_calls(const LoggedEnd& end) {
  return end.completing != 0 || (end.kind != LoggedEnd::collective && end.posting != 0);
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

/// Copies a thread's log, without what the windows no longer hold.
class KeptEvents::Sieve {
 public:
  Sieve(KeptEvents& events, Thread& thread) : events_(events), thread_(thread) {
    std::vector<Chunk> chunks = std::exchange(thread.chunks, {});
    chunks.push_back({thread.writer.take()});
    thread.writer = {};
    for (const Chunk& chunk : chunks) reader_.read(chunk.columns, *this);
  }

  void add(const probe::LoggedCall& call) {
    if (thread_.writer.bytes() >= events_.chunk_bytes_) events_.end_chunk(thread_);
    if (!events_.keep_or_drop(thread_, call)) return;
    if (kept_runs_.empty() || kept_runs_.back().second + 1 != reader_.serial())
      kept_runs_.emplace_back(reader_.serial(), 0);
    kept_runs_.back().second = reader_.serial();
  }
  void add(const probe::LoggedGap& gap) { thread_.writer.add(gap); }
  void add(LoggedEnd end) {
    end.posting = if_kept(end.posting);
    end.completing = if_kept(end.completing);
    if (!has_its_calls(end)) return;
    if (thread_.writer.bytes() >= 2 * events_.chunk_bytes_) events_.end_chunk(thread_);
    thread_.writer.add(end);
  }

 private:
  using Run = std::pair<probe::CallSerial, probe::CallSerial>;  ///< the first and the last

  probe::CallSerial if_kept(probe::CallSerial serial) const {
    if (kept_runs_.empty() || serial > kept_runs_.back().second) return 0;
    if (serial >= kept_runs_.back().first) return serial;
    return std::ranges::lower_bound(kept_runs_, serial, {}, &Run::second)->first <= serial ? serial : 0;
  }

  KeptEvents& events_;
  Thread& thread_;
  probe::MpiLogReader reader_;
  std::vector<Run> kept_runs_;
};

KeptEvents::KeptEvents(std::optional<std::uint64_t> budget_bytes, std::uint64_t wall_offset_ns, Sink sink)
    : budget_bytes_(budget_bytes),
      chunk_bytes_(std::min(2 * budget_bytes.value_or(largest_chunk_bytes), largest_chunk_bytes)),
      windows_{wall_offset_ns},
      sink_(std::move(sink)) {}

void KeptEvents::add_end(LoggedEnd end, const CallMark& posting, const CallMark& completing) {
  const std::uint32_t owner =
      end.kind == LoggedEnd::send || completing.serial == 0 ? posting.thread : completing.thread;
  end.posting = posting.thread == owner && is_kept(posting) ? posting.serial : 0;
  end.completing = completing.thread == owner && is_kept(completing) ? completing.serial : 0;
  if (!has_its_calls(end)) return;
  Thread& thread = threads_[owner];
  if (thread.writer.bytes() >= 2 * chunk_bytes_) end_chunk(thread);
  thread.writer.add(end);
}

void KeptEvents::end_chunk(Thread& thread) {
  Chunk chunk{thread.writer.take()};
  if (chunk.columns[0].empty()) return;
  probe::MpiChunkHeader header{thread.total.log};
  std::string columns;
  for (const std::size_t index : {0U, 1U}) {
    const std::string stored = stored_column(chunk.columns[index]);
    header.plain_bytes[index] = static_cast<std::uint32_t>(chunk.columns[index].size());
    header.stored_bytes[index] = static_cast<std::uint32_t>(stored.size());
    columns += stored;
  }
  chunk.stored = std::string(reinterpret_cast<const char*>(&header), sizeof header) + columns;
  stored_bytes_ += chunk.stored.size();
  if (budget_bytes_) return thread.chunks.push_back(std::move(chunk));
  thread.total.bytes += chunk.stored.size();
  sink_(chunk.stored);
}

void KeptEvents::make_room(Thread& thread) {
  end_chunk(thread);
  thin_to_budget();
}

/// The calls that are always kept come on top of the budget.
void KeptEvents::thin_to_budget() {
  constexpr std::uint64_t bytes_of_a_call = 8;
  while (budget_bytes_ && stored_bytes_ > *budget_bytes_ + bytes_of_a_call * always_kept_ &&
         kept_calls_ > always_kept_ && windows_.width_ns > 0) {
    // By quartiles, so that a few calls long before a busy phase do not leave that with one window.
    std::ranges::sort(marks_ns_);
    const std::size_t quarter = marks_ns_.size() / 4;
    windows_.halve(
        marks_ns_.empty() ? 0 : 2 * (marks_ns_.rbegin()[static_cast<long>(quarter)] - marks_ns_[quarter]));
    marks_ns_.clear();
    stored_bytes_ = kept_calls_ = 0;
    for (Thread& thread : threads_) {
      Sieve(*this, thread);
      end_chunk(thread);
    }
  }
}

std::vector<KeptEvents::ThreadLog> KeptEvents::finish() {
  for (Thread& thread : threads_) end_chunk(thread);
  thin_to_budget();
  std::vector<ThreadLog> logs;
  for (Thread& thread : threads_) {
    for (const Chunk& chunk : thread.chunks) {
      thread.total.bytes += chunk.stored.size();
      sink_(chunk.stored);
    }
    logs.push_back(thread.total);
  }
  return logs;
}

}  // namespace headroom::jobs
