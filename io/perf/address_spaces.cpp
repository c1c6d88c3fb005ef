#include "io/perf/address_spaces.hpp"

#include <algorithm>

namespace headroom::perf {

void AddressSpaces::History::end(Mapping mapping, std::uint64_t time) {
  mapping.until = time;
  if (mapping.from < time) ended.push_back(mapping);
}

void AddressSpaces::map(std::uint32_t pid, const Mapping& mapping) {
  if (mapping.end <= mapping.begin) return;
  History& history = by_pid_[pid];
  for (auto found = history.current.upper_bound(mapping.begin);
       found != history.current.end() && found->second.begin < mapping.end;
       found = history.current.upper_bound(mapping.begin)) {
    const Mapping old = history.current.extract(found).mapped();
    history.end(old, mapping.from);
    if (old.begin < mapping.begin)
      history.current[mapping.begin] = {old.begin, mapping.begin, old.file_offset, old.file, mapping.from};
    if (old.end > mapping.end) {
      const std::uint64_t offset = old.file_offset + (mapping.end - old.begin);
      history.current[old.end] = {mapping.end, old.end, offset, old.file, mapping.from};
    }
  }
  history.current[mapping.end] = mapping;
  ++size_;
}

void AddressSpaces::clear(std::uint32_t pid, std::uint64_t time) {
  History& history = by_pid_[pid];
  for (const auto& [end, mapping] : history.current) history.end(mapping, time);
  history.current.clear();
}

void AddressSpaces::copy(std::uint32_t parent_pid, std::uint32_t pid, std::uint64_t time) {
  clear(pid, time);
  auto& inherited = by_pid_[pid].current = by_pid_[parent_pid].current;
  for (auto& [end, mapping] : inherited) mapping.from = time;
  size_ += inherited.size();
}

bool AddressSpaces::is_empty(std::uint32_t pid) const {
  const auto found = by_pid_.find(pid);
  return found == by_pid_.end() || found->second.current.empty();
}

void AddressSpaces::finish() {
  for (auto& [pid, history] : by_pid_) {
    clear(pid, UINT64_MAX);
    std::ranges::sort(history.ended, {}, &Mapping::begin);
    std::uint64_t highest = 0;
    for (const Mapping& mapping : history.ended)
      history.highest_end.push_back(highest = std::max(highest, mapping.end));
  }
}

const Mapping* AddressSpaces::find(std::uint32_t pid, std::uint64_t address, std::uint64_t time) const {
  const auto found = by_pid_.find(pid);
  if (found == by_pid_.end()) return nullptr;
  const History& history = found->second;
  // The junk at the end of frame-pointer chains is mostly small numbers.
  if (history.ended.empty() || address < history.ended.front().begin) return nullptr;
  const auto above = std::ranges::upper_bound(history.ended, address, {}, &Mapping::begin);
  for (auto index = static_cast<std::size_t>(above - history.ended.begin());
       index > 0 && history.highest_end[index - 1] > address; --index) {
    const Mapping& mapping = history.ended[index - 1];
    if (address < mapping.end && mapping.from <= time && time < mapping.until) return &mapping;
  }
  return nullptr;
}

}  // namespace headroom::perf
