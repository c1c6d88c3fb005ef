#include "io/binary/code_reader.hpp"

#include <algorithm>
#include <cstring>
#include <set>

#include "io/binary/function_index.hpp"
#include "io/binary/known_callees.hpp"

namespace headroom {
namespace {

/// The rest of a larger function counts as unread. This much takes a few GB once it is decoded.
constexpr std::uint64_t most_function_bytes = 16 << 20;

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

std::string_view CodeReader::code_of(const FunctionSymbol& part) const {
  return file_.image().bytes_at(part.begin).substr(0, std::min(part.end - part.begin, most_function_bytes));
}

Disassembly CodeReader::read(const FunctionSymbol& part, std::vector<std::uint64_t> starts, bool in_full) {
  const std::string_view bytes = code_of(part);
  starts.insert(starts.begin(), part.begin);
  Disassembly code;
  if (decoder_) code = disassemble(*decoder_, bytes, part.begin, std::move(starts), in_full);
  const bool is_inferred = part.symbol.empty() && !file_.functions().frame_at(part.begin);
  if (!decoder_ || (is_inferred && code.looks_like_data)) return {.unread = {{{part.begin, part.end}}}};
  if (bytes.size() < part.end - part.begin) {
    code.unread.ranges.push_back({part.begin + bytes.size(), part.end});
    code.unread.has_dead_end = true;
  }
  return code;
}

bool CodeReader::jumps_into(const FunctionSymbol& from, std::uint64_t begin, std::uint64_t end) {
  return std::ranges::any_of(read_flow(from).instructions, [&](const Instruction& instruction) {
    return is_direct_jump(instruction) && instruction.target >= begin && instruction.target < end;
  });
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
  for (const Instruction& instruction : read_flow(part).instructions) {
    if (owner || !is_direct_jump(instruction) || lies_in(instruction.target, part)) continue;
    const auto entered = file_.function_at(instruction.target);
    if (entered && entered->begin != instruction.target && jumps_into(*entered, part.begin, part.end))
      owner = entered;
  }
  if (!owner && is_moved_away) owner = before;
  return owner && !begins_inside_frame(*owner) ? owner->begin : part.begin;
}

Disassembly CodeReader::function_at(std::uint64_t entry, const std::vector<std::uint64_t>& cases) {
  const auto function = file_.function_at(entry);
  if (!function || function->begin != entry) return {};
  Disassembly code = read(*function, cases, true);
  if (code.instructions.empty() || code.instructions.front().address != entry)
    return {.unread = {{{function->begin, function->end}}}};

  std::set<std::uint64_t> addresses_outside;
  for (const Instruction& instruction : code.instructions)
    if (is_direct_jump(instruction) && !lies_in(instruction.target, *function))
      addresses_outside.insert(instruction.target);
  if (const FrameEntry* next = file_.functions().frame_near(entry, 1)) addresses_outside.insert(next->begin);
  std::vector<std::uint64_t> starts(addresses_outside.begin(), addresses_outside.end());
  starts.insert(starts.end(), cases.begin(), cases.end());
  for (const std::uint64_t address : addresses_outside) {
    const auto part = file_.functions().described_at(address);
    if (part && owner_of(part->begin) == entry) add_cold_part(*part, starts, code);
  }
  for (Instruction& instruction : code.instructions)
    if (instruction.flow == Flow::call) classify_call(instruction);
  return code;
}

void CodeReader::add_cold_part(const FunctionSymbol& part, const std::vector<std::uint64_t>& starts,
                               Disassembly& code) {
  const auto place = std::ranges::lower_bound(code.instructions, part.begin, {}, &Instruction::address);
  const bool is_read_already = place != code.instructions.end() && place->address < part.end;
  if (is_read_already) return;
  Disassembly cold = read(part, starts, true);
  for (Instruction& instruction : cold.instructions) instruction.is_rare = true;
  code.instructions.insert(place, cold.instructions.begin(), cold.instructions.end());
  std::ranges::copy(cold.unread.ranges, std::back_inserter(code.unread.ranges));
  code.unread.has_dead_end |= cold.unread.has_dead_end;
}

std::string CodeReader::callee_of(const Instruction& call) const {
  if (const auto callee = file_.functions().described_at(call.target); callee && callee->begin == call.target)
    return callee->symbol;
  if (!call.memory || !call.memory->address_registers().empty()) return {};
  return std::string(
      file_.functions().imported_through(static_cast<std::uint64_t>(call.memory->address.constant)));
}

void CodeReader::classify_call(Instruction& call) {
  const std::string symbol = callee_of(call);
  call.is_rare |= is_rarely_called(symbol);
  constexpr int most_tail_calls = 3;
  if (is_known_not_to_return(symbol) || !can_return(call.target, most_tail_calls)) call.flow = Flow::stop;
}

/// A function cannot return if it has no return instruction, and jumps only to functions that cannot.
bool CodeReader::can_return(std::uint64_t entry, int tail_calls_left) {
  if (const auto known = can_return_.find({entry, tail_calls_left}); known != can_return_.end())
    return known->second;
  const auto function = entry != 0 ? file_.function_at(entry) : std::nullopt;
  if (!function || function->begin != entry) return true;
  if (is_known_not_to_return(function->symbol)) return false;
  if (function->symbol.ends_with("@plt")) {
    // A library calls its own exported functions through stubs too.
    const auto own = file_.functions().named(without_version(function->symbol));
    return own.size() != 1 || tail_calls_left == 0 || can_return(own.front().begin, tail_calls_left - 1);
  }
  if (decoder_ && leads_forward_to_a_return(*decoder_, code_of(*function), entry))
    return can_return_[{entry, tail_calls_left}] = true;
  const Disassembly code = read_flow(*function);
  bool returns = !code.unread.ranges.empty() || code.unread.has_dead_end;
  Flow last_flow = Flow::next;
  std::set<std::uint64_t> tail_calls;
  for (const Instruction& instruction : code.instructions) {
    if (!instruction.is_padding || instruction.flow == Flow::stop) last_flow = instruction.flow;
    returns |= instruction.flow == Flow::leave || instruction.flow == Flow::indirect_jump;
    if (is_direct_jump(instruction) && !lies_in(instruction.target, *function))
      tail_calls.insert(instruction.target);
  }
  // Hand-written code may run on into the next function.
  returns |= last_flow == Flow::next || last_flow == Flow::branch;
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
    const auto callee = file_.functions().described_at(call.target);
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
