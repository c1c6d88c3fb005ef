#include "analysis/model/events.hpp"

#include <algorithm>
#include <initializer_list>

namespace headroom {

RegionRole role_of_mpi_call(std::string_view name) {
  using enum RegionRole;
  static const std::map<std::string_view, RegionRole> roles = [] {
    std::map<std::string_view, RegionRole> all;
    const auto add = [&](RegionRole role, std::initializer_list<std::string_view> names) {
      for (const std::string_view each : names) all[each] = role;
    };
    add(test, {"Test", "Testall", "Testany", "Testsome", "Iprobe", "Improbe", "Request_get_status"});
    add(blocking_send, {"Send"});
    add(synchronous_send, {"Ssend"});
    add(send_and_receive, {"Sendrecv", "Sendrecv_replace"});
    add(wait_for_one, {"Wait", "Waitany"});
    add(wait_for_several, {"Waitall", "Waitsome"});
    add(untraceable, {"Put", "Get", "Accumulate", "Get_accumulate", "Fetch_and_op", "Compare_and_swap",
                      "Rput", "Rget", "Raccumulate", "Rget_accumulate", "Win_fence", "Win_start",
                      "Win_complete", "Win_post", "Win_wait", "Win_lock", "Win_lock_all"});
    add(barrier, {"Barrier"});
    add(all_to_all,
        {"Allreduce", "Allgather", "Allgatherv", "Alltoall", "Reduce_scatter", "Reduce_scatter_block"});
    add(from_root, {"Bcast", "Scatter", "Scatterv"});
    add(to_root, {"Reduce", "Gather", "Gatherv"});
    add(collective, {"Alltoallv", "Alltoallw", "Scan", "Exscan"});
    add(start_or_end, {"Init", "Init_thread", "Finalize"});
    return all;
  }();
  if (!name.starts_with("MPI_")) return local;
  name.remove_prefix(4);
  if (name.ends_with("_c")) name.remove_suffix(2);  // the form for large counts
  if (name.starts_with("File_")) return file_access;
  const auto found = roles.find(name);
  return found == roles.end() ? local : found->second;
}

void EventNotes::merge(const EventNotes& other) {
  diagnostics.merge(other.diagnostics);
  records += other.records;
  for (const auto gap : {&EventNotes::waits_gap, &EventNotes::messages_gap, &EventNotes::times_gap})
    this->*gap = std::max(this->*gap, other.*gap);
}

CallIndex LocationEvents::call_at(TraceTime time) const {
  const auto later = std::ranges::upper_bound(calls, time, {}, &MpiCall::enter);
  return later != calls.begin() && time <= later[-1].leave ? static_cast<CallIndex>(later - calls.begin() - 1)
                                                           : no_call;
}

void LocationEvents::total_calls() {
  // Most programs make their calls in a short cycle, so the map is seldom asked.
  std::array<CallTotals::value_type*, 64> recent{};
  for (const MpiCall& call : calls) {
    const std::pair key(call.region, call.site);
    auto*& entry = recent[(31 * call.region + call.site) % recent.size()];
    if (!entry || entry->first != key) entry = &*totals.try_emplace(key).first;
    entry->second.calls += 1;
    entry->second.time += call.leave - call.enter;
  }
}

}  // namespace headroom
