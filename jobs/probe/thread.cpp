#include "jobs/probe/thread.hpp"

#include <algorithm>

#include "jobs/probe/interpose.hpp"

namespace headroom::probe {
namespace {

/// The rest of the queue is kept for the small messages that nothing can make up for.
std::size_t room_for(MessageKind kind) {
  constexpr std::size_t all = sizeof Channel::queue;
  if (kind == MessageKind::interval) return all * 5 / 8;
  if (kind == MessageKind::file_path || kind == MessageKind::file_tally) return all * 13 / 16;
  return kind == MessageKind::call ? all * 6 / 8 : kind == MessageKind::sample ? all * 7 / 8 : all;
}

std::uint64_t append(Channel& channel, std::uint64_t position, std::string_view bytes) {
  const std::size_t offset = position % channel.queue.size();
  const std::size_t first = std::min(bytes.size(), channel.queue.size() - offset);
  std::copy(bytes.begin(), bytes.begin() + first, &channel.queue[offset]);
  std::copy(bytes.begin() + first, bytes.end(), channel.queue.data());
  return position + bytes.size();
}

}  // namespace

bool Writer::send(MessageKind kind, std::string_view body, std::string_view rest) const {
  const KeptErrno kept;
  std::uint64_t position = channel_->written.load(std::memory_order_relaxed);
  const std::uint64_t queued = position - channel_->read.load(std::memory_order_acquire);
  const std::size_t size = sizeof(MessageHeader) + body.size() + rest.size();
  if (queued + size > room_for(kind)) return false;
  const MessageHeader header{static_cast<std::uint16_t>(body.size() + rest.size()),
                             kind,
                             this_image,
                             this_pid,
                             this_thread.tid,
                             kernel_clock_ns(CLOCK_MONOTONIC)};
  for (const std::string_view part : {bytes_of(header), body, rest})
    position = append(*channel_, position, part);
  channel_->written.store(position, std::memory_order_release);
  constexpr std::size_t urgent_bytes = sizeof Channel::queue / 3;
  if (queued < urgent_bytes && queued + size >= urgent_bytes) control->wakeup.wake();
  return true;
}

Tally& Writer::tally(TallyKey key) const {
  key.image = this_image;
  return find_or_make(key);
}

void Writer::add(TallyKey key, std::uint64_t duration_ns) const {
  key.image = this_image;
  auto& addends = channel_->addends;
  addends[channel_->addend_count % addends.size()] = {key, duration_ns};
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (++channel_->addend_count < addends.size()) return;
  channel_->addend_count = 0;
  for (const Addend& addend : addends)
    find_or_make(addend.key).durations += Durations::of_one(addend.duration_ns);
}

Tally& Writer::find_or_make(const TallyKey& key) const {
  constexpr std::uint64_t mixer = 0x9e37'79b9'7f4a'7c15;
  constexpr std::size_t most_probes = 16;
  const std::uint64_t small_parts =
      std::uint64_t{key.image} << 32 | std::uint64_t{key.detail} << 8 | static_cast<std::uint64_t>(key.kind);
  const std::uint64_t hash = ((key.subject * mixer + key.place) * mixer + small_parts) * mixer >> 40;
  const auto number_at = [&](std::uint64_t step) -> std::uint16_t& {
    return channel_->tally_numbers[(hash + step) % channel_->tally_numbers.size()];
  };
  const auto tally_of = [&](std::uint16_t number) -> Tally& {
    return channel_->tallies[(number - 1U) % channel_->tallies.size()];
  };
  for (std::size_t step = 0; step < most_probes; ++step) {
    std::uint16_t& number = number_at(step);
    if (number == 0) return tally_of(number = ++channel_->tally_count) = {.key = key};
    if (Tally& candidate = tally_of(number); candidate.key == key) return candidate;
  }
  Tally& victim = tally_of(number_at(now_ns() % most_probes));
  if (victim.durations.count > 0 && !send(MessageKind::eviction, bytes_of(victim))) ++control->lost_sums;
  return victim = {.key = key};
}

void add_to_tally(const TallyKey& key, std::uint64_t duration_ns) {
  if (const Writer writer{}) writer.add(key, duration_ns);
}

void request_thread_scan() {
  constexpr std::uint64_t patience_ns = 2'000'000'000;
  Channel* channel = this_thread.channel;
  if (!channel || control->is_unattended) return;
  const KeptErrno kept;
  const std::uint32_t request = ++channel->scan_requests;
  control->wakeup.wake();
  for (const std::uint64_t start_ns = now_ns(); !control->is_unattended;) {
    const std::uint32_t served = channel->served_scans.value;
    if (static_cast<std::int32_t>(served - request) >= 0) return;
    channel->served_scans.wait_while(served, patience_ns / 20);
    // The whole job may have been suspended meanwhile, so `record` gets one more chance.
    if (now_ns() - start_ns < patience_ns) continue;
    channel->served_scans.wait_while(served, patience_ns / 4);
    if (channel->served_scans.value == served) control->is_unattended = true;
  }
}

}  // namespace headroom::probe
