#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace headroom {

/// The ranks that share the analysis of one run's events. The members that move items are collective, and
/// move them as plain bytes.
class Team {
 public:
  /// Element r is for rank r.
  template <class Item>
  using Outbox = std::vector<std::vector<Item>>;

  virtual ~Team() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  /// Collective. `work` must not communicate, and its failure is thrown on all ranks.
  virtual void together(const std::function<void()>& work) const = 0;
  virtual void report_progress(double fraction_done) const = 0;

  /// Empties `outbox`, and returns what came for this rank, from the lower ranks first.
  template <class Item>
  std::vector<Item> deliver(Outbox<Item>& outbox) const {
    if (size() == 1) return std::exchange(outbox[0], {});
    std::vector<std::string> bytes(outbox.size());
    for (int to = 0; to < size(); ++to) bytes[to] = bytes_of(std::exchange(outbox[to], {}));
    std::vector<Item> items;
    for (std::string& arrived : exchange(std::move(bytes))) append(std::exchange(arrived, {}), items);
    return items;
  }

  /// Only rank 0 gets the items of all.
  template <class Item>
  std::vector<Item> to_root(std::vector<Item> items) const {
    Outbox<Item> outbox(size());
    outbox[0] = std::move(items);
    return deliver(outbox);
  }

  /// All get the items of rank 0.
  template <class Item>
  std::vector<Item> from_root(std::vector<Item> items) const {
    if (size() == 1) return items;
    std::string bytes = bytes_of(std::exchange(items, {}));
    broadcast(bytes);
    append(bytes, items);
    return items;
  }

  /// All get the items of all.
  template <class Item>
  std::vector<Item> everywhere(std::vector<Item> items) const {
    return from_root(to_root(std::move(items)));
  }

  template <class Number>
  Number most(Number own) const {
    return std::ranges::max(everywhere(std::vector{own}));
  }

  template <class Number>
  Number sum(Number own) const {
    Number total{};
    for (const Number& each : everywhere(std::vector{own})) total += each;
    return total;
  }

  /// In so many rounds, no rank handles more items at once than stay in the processor's cache.
  std::size_t rounds_for(std::size_t own_items) const {
    constexpr std::size_t items_in_round = 8 << 10;
    return most(own_items) / items_in_round + 1;
  }

 private:
  virtual std::vector<std::string> exchange(std::vector<std::string> outgoing) const = 0;
  virtual void broadcast(std::string& bytes) const = 0;

  template <class Item>
  static std::string bytes_of(const std::vector<Item>& items) {
    static_assert(std::is_trivially_copyable_v<Item>);
    return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item)};
  }

  template <class Item>
  static void append(const std::string& bytes, std::vector<Item>& items) {
    if (bytes.empty()) return;
    const std::size_t before = items.size();
    items.resize(before + bytes.size() / sizeof(Item));
    std::memcpy(static_cast<void*>(&items[before]), bytes.data(), bytes.size());
  }
};

/// The indices, from the first up to the second, that fall to one of several rounds.
inline std::pair<std::size_t, std::size_t> share_of_round(std::size_t count, std::size_t round,
                                                          std::size_t rounds) {
  return {count * round / rounds, count * (round + 1) / rounds};
}

}  // namespace headroom
