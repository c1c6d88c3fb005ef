// Each call is passed on first and described afterwards, when its arguments are known to be valid and its
// results are there.

#include "jobs/probe/mpi_call.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "jobs/probe/mpi_collectives.hpp"
#include "jobs/probe/mpi_sites.hpp"
#include "jobs/probe/mpi_thread.hpp"
#include "jobs/probe/process.hpp"

namespace headroom::probe {
namespace {

using Record = MpiRecordKind;

[[gnu::always_inline]] inline int forward(MpiCallFrame& call) {
  constexpr int missing_function = 1;  // the probe's symbol let a program call what its library lacks
  if (!call.next.address()) return missing_function;
  const auto& [a, b, c, d, e, f, g, h, i, j, k, l, m] = call.words;
  return call.function.parameter_count <= 6 ? call.next.call(a, b, c, d, e, f)
                                            : call.next.call(a, b, c, d, e, f, g, h, i, j, k, l, m);
}

[[gnu::always_inline]] inline void add_call(const MpiCallFrame& call, std::uint64_t site, unsigned flags,
                                            std::uint64_t enter, std::uint64_t leave) {
  if (site == 0 || control->is_paused.load(std::memory_order_relaxed)) flags |= mpi_flags::is_uncounted;
  const auto row = static_cast<std::uint64_t>(&call.function - mpi_functions.data());
  mpi_thread.add(head_of(Record::call, flags, row), site, enter, leave);
}

/// Makes the call and adds its record. Returns whether it succeeded and, if it polls, found something.
[[gnu::always_inline]] inline bool time_mpi_call(MpiCallFrame& call, int& result) {
  const std::uint64_t site = site_of(call.function, call.return_address, &call);
  const std::uint64_t enter = mpi_clock(*control);
  result = forward(call);
  const std::uint64_t leave = mpi_clock(*control);
  const bool found_nothing = result == 0 && (call.has('f')   ? *call.pointer<int>('f') == 0
                                             : call.has('o') ? *call.pointer<int>('o') == 0
                                                             : false);
  add_call(call, site,
           found_nothing ? mpi_flags::is_poll | mpi_flags::found_nothing : call.has('f') * mpi_flags::is_poll,
           enter, leave);
  return result == 0 && !found_nothing;
}

/// A message that is too long for its buffer is received all the same.
bool is_truncation(int result) {
  return result != 0 && error_class_of(result) == mpi_library.truncation_error;
}

void see_status(MpiCallFrame& call, const void* own_statuses) {
  if (call.word('S') == mpi_library.status_ignore)
    call.word('S') = reinterpret_cast<std::uint64_t>(own_statuses);
}

[[gnu::always_inline]] inline int exchange_messages(MpiCallFrame& call) {
  using namespace mpi_flags;
  alignas(8) std::array<std::byte, MpiLibrary::largest_status_bytes> own_status;
  if (call.has('S')) see_status(call, own_status.data());
  int result = 0;
  if (!time_mpi_call(call, result) && !(call.has('S') && is_truncation(result))) return result;
  const MpiHandle communicator = call.handle('c'), request = call.has('q') ? call.handle_at('q') : 0;
  const unsigned flags = call.function.action == MpiAction::prepare
                             ? is_persistent | call.has('p') * is_partitioned
                             : call.has('q') * has_request;
  const bool has_receiver = call.has('d') && call.integer('d') != mpi_library.proc_null;
  const bool has_sender = call.has('s') && call.integer('s') != mpi_library.proc_null;
  if (has_receiver) {
    const std::int64_t count = call.count('n') * (call.has('p') ? call.integer('p') : 1);
    // Where one request stands for both, its completion is the receive's.
    mpi_thread.add(head_of(Record::send, has_sender ? 0 : flags, bytes_of_elements(count, call.handle('t'))),
                   envelope_of(call.integer('d'), call.integer('g')), communicator, request);
  }
  if (has_sender && call.has('S')) {
    const MpiStatus status = mpi_library.status_at(call.pointer('S'));
    const Record kind = call.function.action == MpiAction::probe ? Record::probed : Record::receive;
    mpi_thread.add(head_of(kind, 0, status.bytes), envelope_of(status.source, status.tag), communicator);
  } else if (has_sender) {
    mpi_thread.add(head_of(Record::receive, flags),
                   envelope_of(std::max(call.integer('s'), any_value), call.integer('h')), communicator,
                   request);
  } else if (!has_receiver && (flags & is_persistent) != 0) {
    mpi_thread.add(head_of(Record::free_request), 0, 0, request);  // whatever the handle meant before
  }
  return result;
}

std::size_t request_count(const MpiCallFrame& call) {
  if (!call.pointer('Q')) return 0;
  return call.has('k') ? static_cast<std::size_t>(std::max(call.integer('k'), 0)) : 1;
}

/// The call overwrites the handles of the requests that it completes, so they are copied first.
[[gnu::always_inline]] inline int complete_requests(MpiCallFrame& call) {
  const std::size_t count = request_count(call);
  std::byte* room = mpi_thread.room_for((count + 1) * (sizeof(MpiHandle) + MpiLibrary::largest_status_bytes));
  if (!room) return forward(call);
  auto* requests = reinterpret_cast<MpiHandle*>(room);
  for (std::size_t index = 0; index < count; ++index) requests[index] = call.handle_at('Q', index);
  see_status(call, requests + count);
  int result = 0;
  bool has_errors = false;
  if (!time_mpi_call(call, result) && !is_truncation(result)) {
    has_errors = result != 0 && error_class_of(result) == mpi_library.error_in_status;
    if (!has_errors) return result;
  }
  const std::size_t done = call.has('o')   ? static_cast<std::size_t>(std::max(*call.pointer<int>('o'), 0))
                           : call.has('i') ? 1
                                           : count;
  for (std::size_t nth = 0; nth < done; ++nth) {
    const auto index = call.has('i') ? static_cast<std::size_t>(call.pointer<int>('i')[nth]) : nth;
    if (index >= count || requests[index] == mpi_library.null_request) continue;
    const MpiStatus status = mpi_library.status_at(call.pointer('S'), nth);
    if (has_errors && status.error == mpi_library.pending_error) continue;
    mpi_thread.add(head_of(Record::complete, status.is_cancelled * mpi_flags::is_cancelled, status.bytes),
                   envelope_of(status.source, status.tag), 0, requests[index]);
  }
  return result;
}

int act_on_requests(MpiCallFrame& call, Record kind) {
  const std::size_t count = request_count(call);
  const MpiHandle first = count > 0 ? call.handle_at('Q') : 0;
  int result = 0;
  if (!time_mpi_call(call, result)) return result;
  if (kind != Record::start) mpi_thread.add(head_of(kind), 0, 0, first);
  for (std::size_t index = 0; kind == Record::start && index < count; ++index)
    mpi_thread.add(head_of(kind), 0, 0, call.handle_at('Q', index));
  return result;
}

[[gnu::always_inline]] inline void add_collective(const MpiCallFrame& call) {
  const auto [bytes, flags] = part_in_collective(call);
  const unsigned form = call.has('I') ? mpi_flags::is_persistent : call.has('q') * mpi_flags::has_request;
  mpi_thread.add(head_of(Record::collective, flags | form, bytes), 0, call.handle('c'),
                 call.has('q') ? call.handle_at('q') : 0);
}

void add_meeting_of_world(Record kind) {
  mpi_thread.add(head_of(kind));
  mpi_thread.add(head_of(Record::collective, mpi_flags::sends | mpi_flags::receives), 0, mpi_library.world);
}

std::uint64_t transferred_bytes(const MpiCallFrame& call) {
  if (call.has('O') && call.handle('O') == mpi_library.no_op)
    return bytes_of_elements(call.count('m'), call.handle('u'));
  return bytes_of_elements(call.has('n') ? call.count('n') : 1, call.handle('t'));
}

/// As runs of world ranks with one stride, of which most groups have few.
void add_members(MpiHandle communicator, bool is_remote) {
  const MpiGroup group(communicator, is_remote), world(mpi_library.world, false);
  const int size = is_remote ? peers_in(communicator) : size_of(communicator);
  std::array<int, 128> ranks{}, world_ranks{};
  for (int done = 0; done < size; done += static_cast<int>(ranks.size())) {
    const std::size_t count = std::min(ranks.size(), static_cast<std::size_t>(size - done));
    std::iota(ranks.begin(), ranks.end(), done);
    group.translate(static_cast<int>(count), ranks.data(), world, world_ranks.data());
    for (std::size_t first = 0, end = 1; first < count; first = end++) {
      const int stride = end < count ? world_ranks[end] - world_ranks[first] : 0;
      while (end < count && world_ranks[end] - world_ranks[end - 1] == stride) ++end;
      mpi_thread.add(head_of(Record::members, is_remote * mpi_flags::is_remote, end - first),
                     envelope_of(world_ranks[first], stride));
    }
  }
}

void add_communicator(const MpiCallFrame& call) {
  if (call.function.action != MpiAction::join) add_collective(call);
  const MpiHandle made = call.handle_at('C'), parent = call.has('c') ? call.handle('c') : 0;
  if (made == mpi_library.null_communicator) return;
  // What MPI_Comm_idup makes may not be asked anything yet.
  if (call.function.action == MpiAction::duplicate)
    return mpi_thread.add(head_of(Record::duplicate, mpi_flags::has_parent), 0, parent, made);
  add_members(made, false);
  if (is_intercommunicator(made)) add_members(made, true);
  mpi_thread.add(head_of(Record::communicator, call.has('c') * mpi_flags::has_parent, 0), 0, parent, made);
}

[[gnu::noinline]] int record_rarer_call(MpiCallFrame& call) {
  const MpiAction action = call.function.action;
  if (action == MpiAction::start) return act_on_requests(call, Record::start);
  if (action == MpiAction::cancel) return act_on_requests(call, Record::cancel);
  if (action == MpiAction::free_request) return act_on_requests(call, Record::free_request);
  const MpiHandle freed =
      action == MpiAction::free_communicator && call.pointer('C') ? call.handle_at('C') : 0;
  int result = 0;
  if (!time_mpi_call(call, result)) return result;
  if (action == MpiAction::finalize) {
    add_meeting_of_world(Record::finalized);
    is_recording_mpi = false;
  } else if (action == MpiAction::transfer) {
    mpi_thread.add(head_of(Record::transfer, 0, transferred_bytes(call)));
  } else if (action == MpiAction::free_communicator) {
    mpi_thread.add(head_of(Record::free_communicator), 0, freed);
  } else if (call.has('C')) {
    add_communicator(call);
  }
  return result;
}

[[gnu::always_inline]] inline int record_call(MpiCallFrame& call) {
  const MpiAction action = call.function.action;
  if (action >= MpiAction::exchange && action <= MpiAction::match) return exchange_messages(call);
  if (action == MpiAction::complete) return complete_requests(call);
  if (action < MpiAction::barrier || action > MpiAction::neighbor_all_to_all) return record_rarer_call(call);
  int result = 0;
  if (time_mpi_call(call, result)) add_collective(call);
  return result;
}

[[gnu::noinline]] int initialize_mpi(MpiCallFrame& call) {
  start_process();
  if (!control || !this_thread.channel) return forward(call);
  const std::uint64_t enter = mpi_clock(*control);
  const int result = forward(call);
  if (result != 0) return result;
  if (!find_mpi_library()) {
    control->has_unknown_mpi = true;
    return result;
  }
  const std::uint64_t site = site_of(call.function, call.return_address, &call);
  mpi_thread.open();
  mpi_thread.add(head_of(Record::world, 0, static_cast<std::uint64_t>(size_of(mpi_library.world))),
                 envelope_of(rank_in(mpi_library.world), 0), mpi_library.world, mpi_library.self);
  add_call(call, site, 0, enter, mpi_clock(*control));
  add_meeting_of_world(Record::initialized);
  mpi_thread.publish();
  is_recording_mpi = true;
  return result;
}

/// What a tool or the library calls meanwhile is part of the outer call. An error handler may have left that
/// by an exception or a jump, after which its frame is written over.
bool is_inside_other_call(const MpiCallFrame& call) {
  const MpiCallFrame* outer = mpi_thread.outer_call;
  return std::less()(&call, outer) && outer->frame_record == mpi_thread.outer_frame_record &&
         outer->frame_record[1] == mpi_thread.outer_return_address;
}

template <bool IsIdle>
[[gnu::always_inline]] inline int intercept_as(MpiCallFrame& call) {
  if (is_inside_other_call(call)) return forward(call);
  mpi_thread.outer_call = &call;
  mpi_thread.outer_frame_record = call.frame_record;
  mpi_thread.outer_return_address = call.frame_record[1];
  int result = 0;
  if (is_recording_mpi.load(std::memory_order_acquire) && mpi_thread.open()) [[likely]] {
    if constexpr (IsIdle) {
      time_mpi_call(call, result);
    } else {
      result = record_call(call);
    }
    if (mpi_thread.queue) mpi_thread.publish();
  } else {
    result = call.function.action == MpiAction::initialize ? initialize_mpi(call) : forward(call);
  }
  mpi_thread.outer_call = nullptr;
  return result;
}

}  // namespace

int intercept(MpiCallFrame& call) { return intercept_as<false>(call); }

int intercept_idle(MpiCallFrame& call) { return intercept_as<true>(call); }

}  // namespace headroom::probe
