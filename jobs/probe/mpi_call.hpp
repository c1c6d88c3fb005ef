#pragma once

#include "jobs/probe/loaded_binaries.hpp"
#include "jobs/probe/mpi_functions.hpp"
#include "jobs/probe/mpi_library.hpp"

namespace headroom::probe {

/// A call under way. Its arguments go by their letters in the table of functions.
struct MpiCallFrame {
  const MpiFunction& function;
  NextFunction& next;
  std::uint64_t return_address;
  const std::uint64_t* frame_record;  ///< the wrapper's: its caller's frame pointer, and the return address
  std::array<std::uint64_t, most_mpi_parameters> words;

  bool has(char letter) const { return function.has(letter); }
  std::uint64_t& word(char letter) { return words[function.position_of(letter)]; }
  std::uint64_t word(char letter) const { return words[function.position_of(letter)]; }
  std::int32_t integer(char letter) const { return static_cast<std::int32_t>(word(letter)); }
  MpiHandle handle(char letter) const { return mpi_library.handle_in(word(letter)); }
  template <class Item = void>
  const Item* pointer(char letter) const {
    return at_address<const Item>(word(letter));
  }
  MpiHandle handle_at(char letter, std::size_t index = 0) const {
    return mpi_library.handle_at(pointer(letter), index);
  }
  std::int64_t count(char letter) const {
    return function.has_large_counts || has('p') ? static_cast<std::int64_t>(word(letter)) : integer(letter);
  }
  std::int64_t count_at(char letter, std::size_t index) const {
    return function.has_large_counts ? pointer<std::int64_t>(letter)[index]
                                     : pointer<std::int32_t>(letter)[index];
  }
};

/// The type of no elements need not be valid.
inline std::uint64_t bytes_of_elements(std::int64_t count, MpiHandle type) {
  return count > 0 ? static_cast<std::uint64_t>(count) * bytes_of_type(type) : 0;
}

/// Passes the call on, and records it.
int intercept(MpiCallFrame& call);
/// The same for one that does nothing, and so is only counted and timed.
int intercept_idle(MpiCallFrame& call);

}  // namespace headroom::probe
