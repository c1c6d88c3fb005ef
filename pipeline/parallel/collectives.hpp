#pragma once

#include <cstring>

#include "io/file/packing.hpp"
#include "pipeline/parallel/ranks.hpp"

// Typed collectives, for the values that packing.hpp can pack.

namespace headroom {

/// Collective. Every rank's `value` becomes the root's.
template <class Value>
void broadcast(const Ranks& ranks, Value& value) {
  if (ranks.size() == 1) return;
  std::string bytes = ranks.is_root() ? pack(value) : "";
  ranks.broadcast(bytes);
  if (!ranks.is_root()) value = unpack<Value>(std::move(bytes));
}

/// Collective. Element r is the `value` of rank r.
template <class Plain>
  requires std::is_trivially_copyable_v<Plain>
std::vector<Plain> gather_all(const Ranks& ranks, const Plain& value) {
  const std::string bytes = ranks.gather_all({reinterpret_cast<const char*>(&value), sizeof value});
  std::vector<Plain> values(static_cast<std::size_t>(ranks.size()));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

/// Collective. `values[r]` goes to rank r; element r of the result came from rank r. Empty ones are not sent.
template <class Container>
std::vector<Container> all_to_all(const Ranks& ranks, std::vector<Container> values) {
  std::vector<std::string> packed(values.size());
  for (int rank = 0; rank < ranks.size(); ++rank) {
    if (rank != ranks.rank() && !values[rank].empty())
      packed[rank] = pack(std::exchange(values[rank], Container{}));
  }
  packed = ranks.exchange(std::move(packed));
  for (int rank = 0; rank < ranks.size(); ++rank) {
    if (!packed[rank].empty()) values[rank] = unpack<Container>(std::move(packed[rank]));
  }
  return values;
}

/// Collective. Merges all ranks' values into the root's in a binomial tree, by `merge(Value& lower_ranks,
/// Value&& higher_ranks)`. The other ranks are left with an empty value.
template <class Value, class Merge>
void reduce(const Ranks& ranks, Value& value, const Merge& merge) {
  for (int step = 1; step < ranks.size(); step *= 2) {
    if ((ranks.rank() & step) != 0) {
      ranks.send(ranks.rank() - step, pack(value));
      value = Value{};
      return;
    }
    if (ranks.rank() + step < ranks.size()) merge(value, unpack<Value>(ranks.receive(ranks.rank() + step)));
  }
}

/// Collective. The same for a value with a member `merge`.
template <class Value>
void reduce(const Ranks& ranks, Value& value) {
  reduce(ranks, value, [](Value& lower, Value&& higher) { lower.merge(std::move(higher)); });
}

/// Collective. Every rank gets the merged values of all.
template <class Value>
Value merged_everywhere(const Ranks& ranks, Value value) {
  reduce(ranks, value);
  broadcast(ranks, value);
  return value;
}

/// Collective. The root gets the values of all ranks in the order of their indices, which must all differ.
template <class Value>
std::vector<Value> gather_in_order(const Ranks& ranks, std::map<std::size_t, Value> by_index) {
  reduce(ranks, by_index);
  std::vector<Value> values;
  values.reserve(by_index.size());
  for (auto& [index, value] : by_index) values.push_back(std::move(value));
  return values;
}

}  // namespace headroom
