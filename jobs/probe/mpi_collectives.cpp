#include "jobs/probe/mpi_collectives.hpp"

#include "jobs/probe/mpi_records.hpp"

namespace headroom::probe {
namespace {

/// The letters of the parameters that describe a buffer. A function has one of the first two, and one of the
/// last two.
struct BufferLetters {
  char count, counts, type, types;
};
constexpr BufferLetters send_buffer{'n', 'N', 't', 'T'}, receive_buffer{'m', 'M', 'u', 'U'};

/// Of a buffer with a block for each of so many ranks.
std::uint64_t bytes_of_blocks(const MpiCallFrame& call, const BufferLetters& buffer, int blocks) {
  if (call.has(buffer.count))
    return bytes_of_elements(call.count(buffer.count) * blocks, call.handle(buffer.type));
  std::int64_t elements = 0;
  std::uint64_t bytes = 0;
  for (std::size_t block = 0; block < static_cast<std::size_t>(blocks); ++block) {
    const std::int64_t count = call.count_at(buffer.counts, block);
    elements += count;
    if (call.has(buffer.types)) bytes += bytes_of_elements(count, call.handle_at(buffer.types, block));
  }
  return call.has(buffer.types) ? bytes : bytes_of_elements(elements, call.handle(buffer.type));
}

bool is_in_place(const MpiCallFrame& call) { return call.has('b') && call.word('b') == mpi_library.in_place; }

std::uint64_t gathered_bytes(const MpiCallFrame& call) {
  if (!is_in_place(call)) return bytes_of_blocks(call, send_buffer, 1);
  if (call.has('m')) return bytes_of_blocks(call, receive_buffer, 1);
  const auto rank = static_cast<std::size_t>(rank_in(call.handle('c')));
  return bytes_of_elements(call.count_at('M', rank), call.handle('u'));
}

unsigned if_any(std::uint64_t bytes, unsigned flags) { return bytes > 0 ? flags : 0; }

/// Between two groups, the root calls itself MPI_ROOT, and the rest of its group takes no part.
CollectivePart part_with_root(const MpiCallFrame& call) {
  using namespace mpi_flags;
  const MpiHandle communicator = call.handle('c');
  const std::int32_t root = call.integer('r');
  if (root == mpi_library.proc_null) return {};
  const bool is_remote_root = root == mpi_library.root;
  const bool is_own =
      is_remote_root || (root == rank_in(communicator) && !is_intercommunicator(communicator));
  switch (call.function.action) {
    case MpiAction::broadcast: {
      const std::uint64_t bytes = bytes_of_blocks(call, send_buffer, 1);
      return {bytes, is_own ? is_root | if_any(bytes, sends) : if_any(bytes, receives)};
    }
    case MpiAction::scatter: {
      if (!is_own) return {0, if_any(bytes_of_blocks(call, receive_buffer, 1), receives)};
      const std::uint64_t bytes = bytes_of_blocks(call, send_buffer, peers_in(communicator));
      return {bytes, is_root | if_any(bytes, sends)};
    }
    default: {
      const std::uint64_t bytes = is_remote_root ? 0 : gathered_bytes(call);
      return {bytes, (is_own ? is_root | receives : 0) | if_any(bytes, sends)};
    }
  }
}

}  // namespace

CollectivePart part_in_collective(const MpiCallFrame& call) {
  using namespace mpi_flags;
  if (call.has('r')) return part_with_root(call);
  const MpiHandle communicator = call.handle('c');
  std::uint64_t bytes = 0;
  switch (call.function.action) {
    case MpiAction::all_reduce:
    case MpiAction::all_gather:
      bytes = gathered_bytes(call);
      break;
    case MpiAction::reduce_scatter:
      bytes = bytes_of_blocks(call, send_buffer, size_of(communicator));
      break;
    case MpiAction::all_to_all:
      bytes = bytes_of_blocks(call, is_in_place(call) ? receive_buffer : send_buffer, peers_in(communicator));
      break;
    case MpiAction::neighbor_all_to_all:
      bytes = bytes_of_blocks(call, send_buffer, destinations_in(communicator));
      break;
    default:
      return {0, sends | receives};
  }
  // Where the ranks' counts may differ, one that sends nothing may still receive.
  return {bytes, if_any(bytes, sends | receives) | (call.has('M') ? receives : 0)};
}

}  // namespace headroom::probe
