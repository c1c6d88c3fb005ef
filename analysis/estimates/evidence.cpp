#include "analysis/estimates/evidence.hpp"

#include <algorithm>

namespace headroom::estimates {
namespace {

constexpr std::size_t most_threads = 3;
constexpr std::size_t most_samples = 96;
constexpr std::size_t most_stack_samples = 32;
constexpr std::size_t most_close_pairs = 24;

std::uint64_t scrambled(std::uint64_t value) {
  constexpr std::uint64_t golden_ratio = 0x9e37'79b9'7f4a'7c15;
  value = (value + 1) * golden_ratio;
  return (value ^ value >> 32) * golden_ratio;
}

void keep_first(auto& map, std::size_t most) {
  while (map.size() > most) map.erase(std::prev(map.end()));
}

bool is_among_first(const auto& map, std::size_t most, std::uint64_t key) {
  return map.size() < most || key < map.rbegin()->first;
}

}  // namespace

ThreadKey thread_key(std::size_t file, std::uint32_t tid) { return scrambled(file << 32 | tid); }

void LoopEvidence::add(ThreadKey thread, KeptSample sample) {
  ThreadEvidence& evidence = threads[thread];
  const std::uint64_t time_ns = sample.sample.time_ns;
  const bool has_stack = !sample.sample.stack.empty();
  ++evidence.samples;
  evidence.span.cover({time_ns, time_ns});
  const std::uint64_t key = scrambled(time_ns + evidence.samples);
  if (has_stack && is_among_first(evidence.kept_with_stack, most_stack_samples, key)) {
    evidence.kept_with_stack.emplace(key, sample);
    keep_first(evidence.kept_with_stack, most_stack_samples);
  }
  if (is_among_first(evidence.kept, most_samples, key)) {
    std::string().swap(sample.sample.stack);
    evidence.kept.emplace(key, std::move(sample));
    keep_first(evidence.kept, most_samples);
  }
  keep_first(threads, most_threads);
}

void LoopEvidence::add_close_pair(ThreadKey thread, KeptSample pair) {
  const auto evidence = threads.find(thread);
  if (evidence == threads.end() || !pair.previous) return;
  const std::uint64_t interval_ns = pair.sample.time_ns - pair.previous->time_ns;
  evidence->second.close_pairs.emplace(interval_ns, std::move(pair));
  keep_first(evidence->second.close_pairs, most_close_pairs);
}

void LoopEvidence::merge(LoopEvidence&& other) {
  threads.merge(other.threads);
  keep_first(threads, most_threads);
  for (std::size_t index = 0; index < counts.size(); ++index) counts[index] += other.counts[index];
  period_ns = std::max(period_ns, other.period_ns);
}

}  // namespace headroom::estimates
