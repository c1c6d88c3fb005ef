#include "jobs/probe/mpi_sites.hpp"

#include <algorithm>

#include "jobs/probe/code_map.hpp"
#include "jobs/probe/loaded_binaries.hpp"
#include "jobs/probe/unwinder.hpp"

// The facts, by their keys:
//   a return address                    0: it is the program's
//   that and the wrapper's frame        how many words above the frame the program's return address lies;
//                                       or `tools_own`
//   those two and the word found there  0: unwinding has confirmed it

namespace headroom::probe {
namespace {

constexpr std::uint16_t tools_own = UINT16_MAX;

/// The symbols under which C and the three interfaces for Fortran have one function.
class FunctionNames {
 public:
  explicit FunctionNames(const MpiFunction& function) : name_(function.name) {
    if (function.has_large_counts) name_.remove_suffix(2);
  }

  bool any(auto test) const {
    for (const std::string_view prefix : {"", "p"}) {
      if (test(spelled(prefix.empty() ? "" : "P", "", false).data())) return true;
      for (const std::string_view suffix : {"_", "__", "_f08_", "_f08ts_", "_f08_large_", "_f08ts_large_"}) {
        if (test(spelled(prefix, suffix, true).data())) return true;
      }
    }
    return test(spelled("", "_c", false).data());
  }

 private:
  std::array<char, 64> spelled(std::string_view prefix, std::string_view suffix, bool is_fortran) const {
    std::array<char, 64> text{};
    char* end = std::ranges::copy(prefix, text.data()).out;
    for (const char letter : name_)
      *end++ = is_fortran && letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    std::ranges::copy(suffix, end);
    return text;
  }

  std::string_view name_;
};

/// How many of the innermost callers are not the program: those in a library that has the function under any
/// of its names, and all up to the program's own definition of it, which is a tool that was linked in.
std::size_t count_go_betweens(const MpiFunction& function, Chain callers) {
  const FunctionNames names(function);
  std::size_t count = 0;
  unsigned in_libraries = 0;  // a bit for each caller
  bool is_program = true;
  any_loaded_binary([&](const dl_phdr_info& binary) {
    for (std::size_t index = 0; index < callers.size(); ++index) {
      if (!segment_at(binary, callers[index] - 1)) continue;
      const DynamicSection symbols(binary);
      const auto holds_caller = [&](const char* name) {
        return symbols.function(name).holds(callers[index] - 1);
      };
      const auto is_defined = [&](const char* name) { return bool(symbols.function(name)); };
      const bool binds_cxx = std::string_view(binary.dlpi_name).find("/libmpi") != std::string_view::npos &&
                             is_defined("_ZN3MPI4InitEv");
      if (names.any(holds_caller)) count = std::max(count, index + 1);
      if (!is_program && (binds_cxx || names.any(is_defined))) in_libraries |= 1U << index;
    }
    is_program = false;
    return false;
  });
  while ((in_libraries >> count & 1) != 0) ++count;
  return count < callers.size() ? count : 0;
}

/// As when it sets up its communicator, or gathers its report. Had the probe come before the tool, it would
/// have taken these calls for a part of the outer one.
bool is_from_start_or_end_of_tool(const MpiFunction& function, Chain callers) {
  if (function.action == MpiAction::initialize || function.action == MpiAction::finalize) return false;
  return any_loaded_binary([&](const dl_phdr_info& binary) {
    const DynamicSection symbols(binary);
    for (const char* name : {"MPI_Init", "MPI_Init_thread", "MPI_Finalize", "mpi_init_", "mpi_finalize_"}) {
      const SymbolRange range = symbols.function(name);
      if (std::ranges::any_of(callers, [&](std::uint64_t caller) { return range.holds(caller - 1); }))
        return true;
    }
    return false;
  });
}

std::uint64_t word_above(const void* frame, std::uint64_t words) {
  return static_cast<const std::uint64_t*>(frame)[words];
}

[[gnu::noinline]] std::uint64_t unwind_to_site(const MpiFunction& function, std::uint64_t return_address,
                                               const void* frame, std::uint64_t frame_key) {
  constexpr std::uint64_t address_mask = (std::uint64_t{1} << 48) - 1;  // Arm signs return addresses above it
  const KeptErrno kept;
  const Writer writer;
  if (!writer) return return_address;
  show_code_now(writer, return_address);
  Chain callers = own_chain(writer, nullptr);
  if (!callers.empty() && callers.back() == 0) callers = callers.first(callers.size() - 1);
  callers = callers.first(std::min(callers.size(), walked_stack_pointers().size()));
  if (is_from_start_or_end_of_tool(function, callers)) {
    site_facts.add(frame_key, tools_own);
    return 0;
  }
  const std::size_t count = count_go_betweens(function, callers);
  if (count == 0) {
    site_facts.add(return_address, 0);
    return return_address;
  }

  const std::uint64_t site = callers[count];
  const std::uint64_t frame_words =
      (walked_stack_pointers()[count] - reinterpret_cast<std::uint64_t>(frame)) / sizeof site;
  for (std::uint64_t words = frame_words < tools_own ? frame_words : 0; words-- > 0;) {
    if ((word_above(frame, words) & address_mask) != site) continue;
    site_facts.add(frame_key, static_cast<std::uint16_t>(words));
    site_facts.add(SiteFacts::pair(frame_key, word_above(frame, words)), 0);
    break;
  }
  return site;
}

}  // namespace

void SiteFacts::add(std::uint64_t key, std::uint16_t value) {
  const std::uint64_t hash = mixed(key);
  std::size_t chosen = now_ns() % most_steps;
  for (std::size_t step = most_steps; step-- > 0;) {
    const std::uint64_t entry = entries_[place_of(hash, step)];
    if (entry == 0 || entry >> 16 == hash >> 16) chosen = step;
  }
  entries_[place_of(hash, chosen)] = hash >> 16 << 16 | value;
}

std::uint64_t site_behind(const MpiFunction& function, std::uint64_t return_address, const void* frame) {
  const std::uint64_t frame_key = SiteFacts::pair(return_address, reinterpret_cast<std::uint64_t>(frame));
  const std::uint64_t words = site_facts.find(frame_key);
  if (words == tools_own) return 0;
  if (words != SiteFacts::absent) {
    const std::uint64_t word = word_above(frame, words);
    if (site_facts.find(SiteFacts::pair(frame_key, word)) == 0) return word << 16 >> 16;
  }
  return unwind_to_site(function, return_address, frame, frame_key);
}

}  // namespace headroom::probe
