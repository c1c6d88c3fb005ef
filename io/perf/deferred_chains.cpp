#include "io/perf/deferred_chains.hpp"

#include <algorithm>

#include "io/perf/byte_cursor.hpp"

namespace headroom::perf {

void DeferredChains::add(std::string_view body, std::uint32_t tid) {
  constexpr std::size_t most_bytes = 512 << 20;
  constexpr std::size_t node_bytes = 96;
  ByteCursor cursor(body);
  const std::uint64_t cookie = cursor.u64();
  const std::string_view chain = cursor.bytes(cursor.u64(), 8);
  // Later samples then show a truncated stack.
  if (kept_bytes_ > most_bytes) return;
  auto known = number_of_chain_.find(chain);
  if (known == number_of_chain_.end()) {
    known = number_of_chain_.emplace(chain, static_cast<std::uint32_t>(number_of_chain_.size())).first;
    kept_bytes_ += node_bytes + chain.size();
  }
  entries_.push_back({cookie, tid, known->second});
  kept_bytes_ += sizeof(Entry);
}

void DeferredChains::finish() {
  std::ranges::sort(entries_);
  chains_.resize(number_of_chain_.size());
  while (!number_of_chain_.empty()) {
    auto node = number_of_chain_.extract(number_of_chain_.begin());
    chains_[node.mapped()] = std::move(node.key());
  }
}

std::optional<std::string_view> DeferredChains::find(std::uint64_t cookie, std::uint32_t tid) const {
  for (const std::uint32_t owner : {tid, 0U}) {
    const auto entry = std::ranges::lower_bound(entries_, Entry{cookie, owner});
    if (entry != entries_.end() && entry->cookie == cookie && entry->tid == owner)
      return chains_[entry->chain];
  }
  return std::nullopt;
}

}  // namespace headroom::perf
