#include "analysis/mpi/mpi_calls.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace headroom::efficiency {
namespace {

// The value of one of these five names the call that begins, and 0 ends it.
constexpr EventType point_to_point_event = 50'000'001;
constexpr EventType collective_event = 50'000'002;
constexpr EventType one_sided_event = 50'000'004;
constexpr EventType file_access_event = 50'000'005;
// These come at the time when it begins.
constexpr EventType is_root_event = 50'100'003;
constexpr EventType communicator_event = 50'100'004;
constexpr EventType caller_event = 70'000'001;
constexpr EventType caller_line_event = 80'000'001;

/// For a trace without a .pcf.
std::string usual_call_name(std::int64_t value) {
  static const std::map<std::int64_t, const char*> names{
      {1, "Send"},       {2, "Recv"},        {3, "Isend"},     {4, "Irecv"},
      {5, "Wait"},       {6, "Waitall"},     {7, "Bcast"},     {8, "Barrier"},
      {9, "Reduce"},     {10, "Allreduce"},  {11, "Alltoall"}, {12, "Alltoallv"},
      {13, "Gather"},    {14, "Gatherv"},    {15, "Scatter"},  {16, "Scatterv"},
      {17, "Allgather"}, {18, "Allgatherv"}, {31, "Init"},     {32, "Finalize"},
      {34, "Ssend"},     {35, "Rsend"},      {41, "Sendrecv"}, {42, "Sendrecv_replace"}};
  const auto found = names.find(value);
  return found == names.end() ? fmt::format("MPI call {}", value) : std::string("MPI_") + found->second;
}

CallKind kind_of_call(EventType type, std::string_view name) {
  using enum CallKind;
  static const std::map<std::string_view, CallKind> kinds{{"MPI_Send", blocking_send},
                                                          {"MPI_Sendrecv", blocking_send},
                                                          {"MPI_Sendrecv_replace", blocking_send},
                                                          {"MPI_Ssend", synchronous_send},
                                                          {"MPI_Barrier", barrier},
                                                          {"MPI_Allreduce", barrier},
                                                          {"MPI_Alltoall", barrier},
                                                          {"MPI_Allgather", barrier},
                                                          {"MPI_Bcast", from_root},
                                                          {"MPI_Scatter", from_root},
                                                          {"MPI_Scatterv", from_root},
                                                          {"MPI_Init", start_or_end},
                                                          {"MPI_Init_thread", start_or_end},
                                                          {"MPI_Finalize", start_or_end}};
  if (const auto found = kinds.find(name); found != kinds.end()) return found->second;
  if (type == collective_event) return name.starts_with("MPI_I") ? untraceable : collective;
  return type == one_sided_event ? untraceable : type == file_access_event ? file_access : local;
}

void describe_call(const EventRecord& event, MpiCall& call) {
  const auto value = static_cast<std::int32_t>(event.value);
  if (event.type == is_root_event) call.is_root = value != 0;
  if (event.type == communicator_event) call.communicator = value;
  if (event.type == caller_event) call.caller = value;
  if (event.type == caller_line_event) call.caller_line = value;
}

/// Extrae writes "short [long]", and a line as "12 (file, module)".
std::string short_label(const TraceLabels& labels, EventType type, std::int64_t value) {
  const std::string* label = labels.value_label(type, value);
  if (!label || value == 0 || label->starts_with("Unresolved") || label->starts_with("_NOT_Found")) return "";
  const std::size_t open = label->find(" [");
  return open != std::string::npos && label->ends_with(']')
             ? label->substr(open + 2, label->size() - open - 3)
             : *label;
}

}  // namespace

std::uint32_t CallTypes::index_of(EventType type, std::int64_t value) {
  const auto [entry, is_new] = index_of_event_.try_emplace({type, value}, types_.size());
  if (is_new) {
    const std::string* label = labels_.value_label(type, value);
    std::string name = value == 0 ? "[no enter event]" : label ? *label : usual_call_name(value);
    const CallKind kind = kind_of_call(type, name);
    types_.push_back({std::move(name), kind});
  }
  return entry->second;
}

RecordSelection mpi_call_records() {
  return {.event_types = {{point_to_point_event, file_access_event},
                          {is_root_event, communicator_event},
                          {caller_event, caller_event},
                          {caller_line_event, caller_line_event}}};
}

std::vector<MpiCall> mpi_calls(const std::vector<EventRecord>& events, TraceTime end, CallTypes& types) {
  constexpr std::uint32_t type_mask = (1U << 29) - 1;
  std::vector<MpiCall> calls;
  bool is_open = false;
  MpiCall next;  // what is said of a call before the event that begins it
  for (const EventRecord& event : events) {
    if (event.time > end) break;
    if (next.entry != event.time) next = {.entry = event.time};
    if (event.type < point_to_point_event || event.type > file_access_event) {
      describe_call(event, is_open && calls.back().entry == event.time ? calls.back() : next);
      continue;
    }
    if (is_open) {
      calls.back().exit = event.time;
      calls.back().lacks_leave = event.value != 0;
    } else if (event.value == 0 && event.time > (calls.empty() ? 0 : calls.back().exit)) {
      calls.push_back({.entry = event.time,
                       .exit = event.time,
                       .type = types.index_of(0, 0) & type_mask,
                       .lacks_enter = true});
    }
    is_open = event.value != 0;
    if (!is_open) continue;
    next.exit = end;
    next.lacks_leave = true;
    next.type = types.index_of(event.type, event.value) & type_mask;
    calls.push_back(std::exchange(next, {.entry = event.time}));
  }
  calls.shrink_to_fit();
  return calls;
}

std::string caller_label(const TraceLabels& labels, std::int32_t caller, std::int32_t line) {
  const std::string function = short_label(labels, caller_event, caller);
  std::string place = short_label(labels, caller_line_event, line);
  if (const std::size_t open = place.find(" ("); open != std::string::npos) {
    const std::string file = place.substr(open + 2, place.find_first_of(",)", open) - open - 2);
    place = file + ":" + place.substr(0, open);
  }
  return function.empty() || place.empty() ? function + place : function + ", " + place;
}

}  // namespace headroom::efficiency
