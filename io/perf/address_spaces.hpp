#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace headroom::perf {

/// A range of addresses, during the time in which it held one file's code.
struct Mapping {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;  ///< exclusive
  std::uint64_t file_offset = 0;
  std::uint32_t file = 0;
  std::uint64_t from = 0;
  std::uint64_t until = UINT64_MAX;  ///< exclusive
};

/// What each process had mapped at each time, so that samples can be resolved in any order.
/// Report the changes in time order, then call finish(), then find().
class AddressSpaces {
 public:
  /// Replaces whatever it overlaps, from `mapping.from` on.
  void map(std::uint32_t pid, const Mapping& mapping);
  /// As exec does.
  void clear(std::uint32_t pid, std::uint64_t time);
  /// As fork does.
  void copy(std::uint32_t parent_pid, std::uint32_t pid, std::uint64_t time);
  bool is_empty(std::uint32_t pid) const;
  /// The mappings made or inherited so far.
  std::size_t size() const { return size_; }

  void finish();
  const Mapping* find(std::uint32_t pid, std::uint64_t address, std::uint64_t time) const;

 private:
  struct History {
    std::map<std::uint64_t, Mapping> current;  ///< by `end`
    std::vector<Mapping> ended;                ///< by `begin`, once finished
    std::vector<std::uint64_t> highest_end;    ///< among `ended` up to each index

    void end(Mapping mapping, std::uint64_t time);
  };

  std::map<std::uint32_t, History> by_pid_;
  std::size_t size_ = 0;
};

}  // namespace headroom::perf
