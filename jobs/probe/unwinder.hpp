#pragma once

#include <ucontext.h>

#include <span>

#include "io/unwind/spill_finder.hpp"
#include "jobs/probe/thread.hpp"

// Unwinds the calling thread. It takes no lock, allocates nothing, cannot fault, and uses little of the
// stack.

namespace headroom::probe {

/// An instruction, then return addresses without the probe's own, then 0 if the outermost frame was not
/// reached. It lies in the thread's channel, and is valid until the next one is made or the Writer ends.
using Chain = std::span<const std::uint64_t>;

inline std::string_view bytes_of_chain(Chain chain) {
  return {reinterpret_cast<const char*>(chain.data()), chain.size_bytes()};
}

void prepare_unwinding();

/// Of a wrapper's caller. It starts with the function that is wrapped, or without an instruction if that is
/// null.
Chain own_chain(const Writer& writer, const void* callee);
/// In a signal handler.
Chain interrupted_chain(const Writer& writer, const ucontext_t& context);
/// In a signal handler.
void find_spills(const Writer& writer, const ucontext_t& context, unwind::Spills& spills);
/// How many frames it took to make the thread's latest chain.
std::size_t walked_frames();
/// The stack pointers of the first few callers in that chain.
std::span<const std::uint64_t> walked_stack_pointers();

}  // namespace headroom::probe
