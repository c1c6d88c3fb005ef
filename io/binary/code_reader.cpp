#include "io/binary/code_reader.hpp"

#include <algorithm>
#include <cstring>
#include <set>

#include "io/binary/function_index.hpp"

namespace headroom {
namespace {

/// A larger function is read only this far: some hundred thousand instructions.
constexpr std::uint64_t most_function_bytes = 1 << 20;

std::string_view without_version(std::string_view symbol) { return symbol.substr(0, symbol.find('@')); }

/// Of the C, C++ and Fortran runtimes.
bool is_known_not_to_return(std::string_view symbol) {
  static const std::set<std::string_view> names{"abort",
                                                "exit",
                                                "_exit",
                                                "_Exit",
                                                "quick_exit",
                                                "err",
                                                "errx",
                                                "verr",
                                                "verrx",
                                                "pthread_exit",
                                                "thrd_exit",
                                                "longjmp",
                                                "_longjmp",
                                                "siglongjmp",
                                                "__longjmp_chk",
                                                "__assert_fail",
                                                "__assert_perror_fail",
                                                "__stack_chk_fail",
                                                "__chk_fail",
                                                "__fortify_fail",
                                                "__libc_start_main",
                                                "_Unwind_Resume",
                                                "__cxa_throw",
                                                "__cxa_rethrow",
                                                "__cxa_bad_cast",
                                                "__cxa_bad_typeid",
                                                "__cxa_pure_virtual",
                                                "__cxa_call_unexpected",
                                                "__cxa_throw_bad_array_new_length",
                                                "_ZSt9terminatev",
                                                "_ZSt21__glibcxx_assert_failPKciS0_S0_",
                                                "_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE",
                                                "_gfortran_runtime_error",
                                                "_gfortran_runtime_error_at",
                                                "_gfortran_os_error",
                                                "_gfortran_os_error_at",
                                                "_gfortran_abort",
                                                "_gfortran_stop_string",
                                                "_gfortran_stop_numeric",
                                                "_gfortran_error_stop_string",
                                                "_gfortran_error_stop_numeric",
                                                "_FortranAStopStatement",
                                                "_FortranAStopStatementText",
                                                "_FortranAReportFatalUserError"};
  return names.contains(symbol) || (symbol.starts_with("_ZSt") && symbol.find("__throw_") < 8);
}

/// Compilers expand roots and complex products inline, and call the library only for a negative or infinite
/// operand. MPI_Abort is declared to return, but does not.
bool is_rarely_called(std::string_view symbol) {
  return symbol == "sqrt" || symbol == "sqrtf" || symbol == "__muldc3" || symbol == "__mulsc3" ||
         symbol == "MPI_Abort" || symbol == "mpi_abort_";
}

bool is_direct_jump(const Instruction& instruction) {
  return instruction.flow == Flow::jump || instruction.flow == Flow::branch;
}

bool lies_in(std::uint64_t address, const FunctionSymbol& function) {
  return address >= function.begin && address < function.end;
}

}  // namespace

CodeReader::CodeReader(const ElfFile& file) : file_(file), decoder_(Decoder::of(file.architecture())) {
  if (!file.image().is_little_endian()) decoder_.reset();
}

void CodeReader::decode(const FunctionSymbol& part, bool in_full, const auto& visit) {
  if (!decoder_) return;
  std::string_view bytes =
      file_.image().bytes_at(part.begin).substr(0, std::min(part.end - part.begin, most_function_bytes));
  for (std::uint64_t address = part.begin; !bytes.empty();) {
    const Instruction instruction =
        in_full ? decoder_->decode(bytes, address) : decoder_->decode_flow(bytes, address);
    if (!visit(instruction)) return;
    address += instruction.size;
    bytes.remove_prefix(std::min<std::size_t>(instruction.size, bytes.size()));
  }
}

bool CodeReader::jumps_into(const FunctionSymbol& from, std::uint64_t begin, std::uint64_t end) {
  bool is_found = false;
  decode(from, false, [&](const Instruction& instruction) {
    is_found = is_direct_jump(instruction) && instruction.target >= begin && instruction.target < end;
    return !is_found;
  });
  return is_found;
}

std::uint64_t CodeReader::owner_of(std::uint64_t begin) {
  if (const auto known = owners_.find(begin); known != owners_.end()) return known->second;
  const auto part = file_.function_at(begin);
  if (!part || part->begin != begin) return begin;
  return owners_[begin] = part->symbol.empty() ? owner_of_unnamed(*part) : owner_of_named(*part);
}

/// GCC writes a cold part right after its function, and most linkers keep their unwinding entries in that
/// order.
std::optional<FunctionSymbol> CodeReader::written_before(const FunctionSymbol& part) const {
  const FrameEntry* frame = file_.functions().frame_near(part.begin, -1);
  return frame ? file_.function_at(frame->begin) : std::nullopt;
}

std::uint64_t CodeReader::owner_of_named(const FunctionSymbol& part) {
  const std::size_t suffix = part.symbol.rfind(".cold");
  if (suffix == std::string::npos) return part.begin;
  const std::string name = part.symbol.substr(0, suffix);
  // The function may go by an alias, as C++ constructors do.
  const auto before = written_before(part);
  if (before && (before->symbol == name || jumps_into(*before, part.begin, part.end))) return before->begin;
  for (const FunctionSymbol& namesake : file_.functions().named(name))
    if (jumps_into(namesake, part.begin, part.end)) return namesake.begin;
  return part.begin;
}

/// A cold part begins inside its function's stack frame, or, if that needs none, jumps back into its middle.
std::uint64_t CodeReader::owner_of_unnamed(const FunctionSymbol& part) {
  const auto begins_inside_frame = [&](const FunctionSymbol& code) {
    const FrameEntry* frame = file_.functions().frame_at(code.begin);
    return frame && frame->begins_inside_frame;
  };
  std::optional<FunctionSymbol> owner;
  const auto before = written_before(part);
  constexpr std::uint64_t most_padding_bytes = 64;
  const bool is_moved_away = before && part.begin - before->end >= most_padding_bytes;
  if (!begins_inside_frame(part))
    return is_moved_away && jumps_into(part, before->begin + 1, before->end) ? before->begin : part.begin;
  decode(part, false, [&](const Instruction& instruction) {
    if (is_direct_jump(instruction) && !lies_in(instruction.target, part)) {
      const auto entered = file_.function_at(instruction.target);
      if (entered && entered->begin != instruction.target && jumps_into(*entered, part.begin, part.end))
        owner = entered;
    }
    return !owner;
  });
  if (!owner && is_moved_away) owner = before;
  return owner && !begins_inside_frame(*owner) ? owner->begin : part.begin;
}

std::vector<Instruction> CodeReader::function_at(std::uint64_t entry) {
  const auto function = file_.function_at(entry);
  if (!function || function->begin != entry) return {};
  std::vector<Instruction> instructions;
  std::set<std::uint64_t> addresses_outside;
  if (const FrameEntry* next = file_.functions().frame_near(entry, 1)) addresses_outside.insert(next->begin);
  decode(*function, true, [&](const Instruction& instruction) {
    if (is_direct_jump(instruction) && !lies_in(instruction.target, *function))
      addresses_outside.insert(instruction.target);
    instructions.push_back(instruction);
    return true;
  });
  if (instructions.empty()) return {};

  for (const std::uint64_t address : addresses_outside) {
    const auto part = file_.function_at(address);
    if (part && owner_of(part->begin) == entry) add_cold_part(*part, instructions);
  }
  for (Instruction& instruction : instructions)
    if (instruction.flow == Flow::call) classify_call(instruction);
  return instructions;
}

void CodeReader::add_cold_part(const FunctionSymbol& part, std::vector<Instruction>& instructions) {
  const auto place = std::ranges::lower_bound(instructions, part.begin, {}, &Instruction::address);
  const bool is_read_already = place != instructions.end() && place->address < part.end;
  if (is_read_already) return;
  std::vector<Instruction> cold;
  decode(part, true, [&](const Instruction& instruction) {
    cold.emplace_back(instruction).is_rare = true;
    return true;
  });
  instructions.insert(place, cold.begin(), cold.end());
}

std::string CodeReader::callee_of(const Instruction& call) const {
  if (const auto callee = file_.function_at(call.target); callee && callee->begin == call.target)
    return callee->symbol;
  if (!call.memory || !call.memory->address_registers().empty()) return {};
  return std::string(
      file_.functions().imported_through(static_cast<std::uint64_t>(call.memory->address.constant)));
}

void CodeReader::classify_call(Instruction& call) {
  const std::string symbol = callee_of(call);
  call.is_rare |= is_rarely_called(without_version(symbol));
  constexpr int most_tail_calls = 3;
  if (is_known_not_to_return(without_version(symbol)) || !can_return(call.target, most_tail_calls))
    call.flow = Flow::stop;
}

/// A function cannot return if it has no return instruction, and jumps only to functions that cannot.
bool CodeReader::can_return(std::uint64_t entry, int tail_calls_left) {
  if (const auto known = can_return_.find({entry, tail_calls_left}); known != can_return_.end())
    return known->second;
  const auto function = entry != 0 ? file_.function_at(entry) : std::nullopt;
  if (!function || function->begin != entry) return true;
  if (is_known_not_to_return(without_version(function->symbol))) return false;
  if (function->symbol.ends_with("@plt")) {
    // A library calls its own exported functions through stubs too.
    const auto own = file_.functions().named(without_version(function->symbol));
    return own.size() != 1 || tail_calls_left == 0 || can_return(own.front().begin, tail_calls_left - 1);
  }
  bool returns = false;
  Flow last_flow = Flow::next;
  std::set<std::uint64_t> tail_calls;
  decode(*function, false, [&](const Instruction& instruction) {
    last_flow = instruction.flow;
    returns = last_flow == Flow::leave || last_flow == Flow::indirect_jump;
    if (is_direct_jump(instruction) && !lies_in(instruction.target, *function))
      tail_calls.insert(instruction.target);
    return !returns;
  });
  // Hand-written code may run on into the next function.
  returns |=
      last_flow == Flow::next || last_flow == Flow::branch || function->end - entry > most_function_bytes;
  returns = returns || std::ranges::any_of(tail_calls, [&](std::uint64_t target) {
              return tail_calls_left == 0 || can_return(target, tail_calls_left - 1);
            });
  return can_return_[{entry, tail_calls_left}] = returns;
}

std::string CodeReader::text_at(std::uint64_t address) {
  const std::string_view bytes = file_.image().bytes_at(address);
  std::string text = decoder_->text(bytes, address);
  if (const Instruction call = decoder_->decode_flow(bytes, address);
      call.flow == Flow::call && call.target != 0) {
    const auto callee = file_.function_at(call.target);
    if (callee && !callee->symbol.empty()) text += " <" + demangle(callee->symbol) + ">";
  }
  return text;
}

std::optional<std::uint64_t> CodeReader::number_at(std::uint64_t address, unsigned bytes) {
  const std::string_view stored = file_.image().bytes_at(address);
  std::uint64_t number = 0;
  if (bytes > sizeof number || stored.size() < bytes) return std::nullopt;
  std::memcpy(&number, stored.data(), bytes);
  if (number != 0 || bytes != sizeof number) return number;
  if (!loaded_pointers_) loaded_pointers_ = file_.image().loaded_pointers(0, UINT64_MAX);
  const auto pointer = loaded_pointers_->find(address);
  return pointer != loaded_pointers_->end() && pointer->second.symbol.empty() ? pointer->second.address : 0;
}

}  // namespace headroom
