#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>

#include "io/binary/semantics.hpp"

// AArch64 has thousands of opcodes but a regular assembly syntax, so its instructions are read from their
// text.

namespace headroom {
namespace {

/// "ld1d { z0.d }, p0/z, [x1, x2, lsl #3]" has the operands z0.d and p0/z, and the address x1, x2, lsl #3.
struct ArmText {
  using Words = llvm::SmallVector<llvm::StringRef, 6>;

  explicit ArmText(llvm::StringRef text) {
    std::tie(mnemonic, text) = text.split(' ');
    Words* part = &operands;
    for (llvm::StringRef word : llvm::split(text, ", ")) {
      if (word.starts_with("[")) part = &address;
      is_pre_indexed |= word.ends_with("!");
      if (!word.empty()) part->push_back(word.trim("{[]}! "));
      if (part == &address && word.contains(']')) part = &post_index;
    }
  }

  llvm::StringRef mnemonic;
  Words operands;
  Words address;
  Words post_index;
  bool is_pre_indexed = false;
};

unsigned arm_size_bits(char letter) {
  switch (letter) {
    case 'b':
      return 8;
    case 'h':
      return 16;
    case 's':
    case 'w':
      return 32;
    case 'd':
    case 'x':
      return 64;
    case 'q':
      return 128;
    default:
      return 0;
  }
}

/// A register operand such as w3, d0, v2.4s, v2.d[1] or z7.d.
struct ArmRegister {
  explicit ArmRegister(llvm::StringRef word) {
    if (word == "sp" || word == "xzr" || word == "wzr") {
      if (word == "sp") name = registers::first_general + 31;
      bits = element_bits = word == "wzr" ? 32 : 64;
      return;
    }
    unsigned number = 0;
    const char kind = word.empty() ? '?' : word.front();
    word = word.substr(1);
    if (!llvm::StringRef("wxbhsdqvz").contains(kind) || word.consumeInteger(10, number) || number > 31)
      return;
    const bool is_general = kind == 'w' || kind == 'x';
    name = static_cast<Register>((is_general ? registers::first_general : registers::first_vector) + number);
    bits = element_bits = arm_size_bits(kind);
    is_scalable = kind == 'z';
    if (unsigned lanes = 1; word.consume_front(".")) {
      if (word.consumeInteger(10, lanes)) lanes = 1;
      element_bits = word.empty() ? 0 : arm_size_bits(word.front());
      bits = lanes * element_bits;
    }
    if (is_scalable) bits = 128;
    if (kind == 'q' || element_bits == 0) element_bits = 64;
  }

  Register name = registers::none;
  unsigned bits = 0;  ///< 0 if the word is no register
  unsigned element_bits = 0;
  bool is_scalable = false;
};

/// From "#-8", "0x4000", "lsl #3" or "mul #2".
std::optional<std::int64_t> arm_number(llvm::StringRef word) {
  if (word.contains('#')) word = word.split('#').second;
  std::int64_t number = 0;
  return word.getAsInteger(0, number) ? std::nullopt : std::optional(number);
}

/// A register or an immediate, and the left shift or extension that may follow it.
std::optional<Expression> arm_value(llvm::ArrayRef<llvm::StringRef> words) {
  if (words.empty()) return Expression{};
  std::int64_t scale = 1;
  if (words.size() > 1) {
    if (!is_among(words[1], "lsl* sxt* uxt*")) return std::nullopt;
    scale <<= arm_number(words[1]).value_or(0) & 63;
  }
  if (const ArmRegister source(words[0]); source.bits != 0) return expression_of(source.name, scale);
  const auto number = arm_number(words[0]);
  return number ? sum_of({}, {*number}, scale) : std::nullopt;
}

Work arm_work(const ArmText& text) {
  Work work;
  for (const llvm::StringRef word : text.operands) {
    const ArmRegister operand(word);
    if (word.starts_with("z") || (word.size() > 1 && word[0] == 'p' && llvm::isDigit(word[1])))
      work.extension = Extension::sve;
    const bool is_vector = registers::is_vector(operand.name);
    if (is_vector && work.domain == Domain::general) work.bits = 0;
    if (is_vector) work.domain = Domain::vector_integer;
    if (is_vector != (work.domain != Domain::general) || operand.bits <= work.bits) continue;
    work.bits = operand.bits;
    work.element_bits = operand.element_bits;
    work.is_scalable = operand.is_scalable;
  }
  work.is_packed = work.bits > work.element_bits;
  if (work.domain != Domain::general && is_among(text.mnemonic, "f* scvtf ucvtf ld* st* mov"))
    work.domain = Domain::floating_point;
  work.operation = operation_of(
      text.mnemonic,
      {{Operation::move,
        "mov fmov movprfx sxtw ldr* ldur* ldp* ldnp ld1* ld2* ld3* ld4* str* stur* stp stnp st1* st2* st3* "
        "st4*"},
       {Operation::add, "fadd fsub fabd faddp add adds sub subs neg abs"},
       {Operation::multiply, "fmul fnmul frecp* frsqrt* mul smull umull"},
       {Operation::multiply_add,
        "fmadd fmsub fnmadd fnmsub fmla fmls fmad fmsb fnmla fnmls fnmad fnmsb fcmla madd msub mla mls"},
       {Operation::divide, "fdiv fdivr sdiv udiv"},
       {Operation::square_root, "fsqrt"},
       {Operation::min_max, "fmax fmin fmaxnm fminnm smax smin umax umin"},
       {Operation::compare, "fcm* fccmp* fac* cm* tst"},
       {Operation::select, "fcsel csel csinc csneg cneg cinc sel bsl bit bif"},
       {Operation::logic, "fabs fneg and ands orr eor bic orn mvn movi mvni"},
       {Operation::shift, "lsl lsr asr ror shl sshr ushr"},
       {Operation::convert, "fcvt* scvtf ucvtf"},
       {Operation::round, "frint*"},
       {Operation::shuffle, "dup ext zip* uzp* trn* rev64 tbl sshll* ushll* xtn*"}});
  return work;
}

/// The bits of one element in memory, where the mnemonic tells them.
unsigned arm_memory_element_bits(llvm::StringRef mnemonic) {
  return llvm::StringRef("bhwd").contains(mnemonic.back()) && mnemonic != "ldadd"
             ? arm_size_bits(mnemonic.back())
             : 0;
}

MemoryAccess arm_access(const ArmText& text, Work& work) {
  MemoryAccess access{.is_load = !text.mnemonic.starts_with("st"),
                      .is_store = !text.mnemonic.starts_with("ld")};
  const unsigned narrowed_bits = arm_memory_element_bits(text.mnemonic);
  const bool replicates = is_among(text.mnemonic, "ld1r* ld2r ld3r ld4r");
  const unsigned lanes = replicates || work.element_bits == 0 ? 1 : work.bits / work.element_bits;
  const unsigned register_bytes = lanes * (narrowed_bits != 0 ? narrowed_bits : work.element_bits) / 8;
  const bool is_structure = text.mnemonic.size() > 2 && text.mnemonic[2] >= '2' && text.mnemonic[2] <= '4';
  const auto moved =
      std::ranges::count_if(text.operands, [](llvm::StringRef word) { return ArmRegister(word).bits != 0; });
  access.bytes = register_bytes * static_cast<unsigned>(is_structure ? text.mnemonic[2] - '0' : moved);
  if (work.domain == Domain::general && narrowed_bits != 0) work.bits = work.element_bits = narrowed_bits;

  const Expression base = expression_of(ArmRegister(text.address.front()).name);
  const Expression offset =
      text.address.back() == "mul vl"
          ? expression_of(registers::vector_scale, arm_number(text.address[1]).value_or(0) * register_bytes)
          : arm_value(llvm::ArrayRef(text.address).drop_front()).value_or(Expression{});
  access.address = sum_of(base, offset).value_or(base);
  if (text.is_pre_indexed) access.base_update = {base.terms[0].name, access.address};
  if (const auto step = arm_value(text.post_index); step && !text.post_index.empty())
    access.base_update = {base.terms[0].name, sum_of(base, *step).value_or(base)};
  return access;
}

/// cntd, incw, decb and their like: a multiple of the number of lanes.
std::optional<Expression> arm_lane_count(const ArmText& text) {
  if (text.operands.size() > 1 && text.operands[1] != "all") return std::nullopt;
  const std::int64_t multiple = text.operands.size() > 2 ? arm_number(text.operands[2]).value_or(1) : 1;
  const Expression lanes =
      expression_of(registers::vector_scale, multiple * 128 / arm_size_bits(text.mnemonic.back()));
  if (text.mnemonic.starts_with("cnt")) return lanes;
  return sum_of(expression_of(ArmRegister(text.operands[0]).name), lanes,
                text.mnemonic.starts_with("inc") ? 1 : -1);
}

/// For instructions on general registers that do not access memory.
std::optional<Expression> arm_integer_result(const ArmText& text) {
  const llvm::ArrayRef<llvm::StringRef> operands = text.operands;
  const auto is = [&](llvm::StringRef mnemonics, std::size_t fewest_operands) {
    return operands.size() >= fewest_operands && is_among(text.mnemonic, mnemonics);
  };
  const auto name = [&](std::size_t index) { return ArmRegister(operands[index]).name; };
  const auto plus = [&](Register left, std::size_t right, std::int64_t sign) {
    const auto value = arm_value(operands.drop_front(right));
    return value ? sum_of(expression_of(left), *value, sign) : std::nullopt;
  };
  if (is("br", 1)) return expression_of(name(0));
  if (is("mov sxtw adr adrp", 2)) return plus(registers::none, 1, 1);
  if (is("neg", 2)) return plus(registers::none, 1, -1);
  if (is("cmp", 2)) return plus(name(0), 1, -1);
  if (is("add adds", 3)) return plus(name(1), 2, 1);
  if (is("sub subs", 3)) return plus(name(1), 2, -1);
  if (is("mul smull umull", 3)) return expression_of(name(1), 1, name(2));
  if (is("madd smaddl umaddl", 4)) return sum_of(expression_of(name(3)), expression_of(name(1), 1, name(2)));
  if (is("msub smsubl umsubl", 4)) return sum_of(expression_of(name(3)), expression_of(name(1), -1, name(2)));
  if (is("cntb cnth cntw cntd incb inch incw incd decb dech decw decd", 1)) return arm_lane_count(text);
  if (is("rdvl", 2)) return expression_of(registers::vector_scale, 16 * arm_number(operands[1]).value_or(0));
  const auto amount = operands.size() > 2 ? arm_number(operands[2]) : std::nullopt;
  if (amount && is("lsl sbfiz ubfiz", 3)) return expression_of(name(1), std::int64_t{1} << (*amount & 63));
  if (amount && is("addvl", 3))
    return sum_of(expression_of(name(1)), expression_of(registers::vector_scale, 16 * *amount));
  return std::nullopt;
}

/// LLVM lists the registers of the address, and an updated base, with all the others.
void add_arm_access(const ArmText& text, Instruction& instruction) {
  const MemoryAccess& access = instruction.memory.emplace(arm_access(text, instruction));
  RegisterList data;
  for (const llvm::StringRef word : text.operands) data.add(ArmRegister(word).name);
  const auto without_address = [&](const RegisterList& names, bool keeps_data) {
    RegisterList kept;
    for (const Register name : names)
      if (name >= registers::first_vector ? !access.address_registers().contains(name)
                                          : keeps_data && data.contains(name))
        kept.add(name);
    return kept;
  };
  instruction.reads = without_address(instruction.reads, access.is_store);
  instruction.writes = without_address(instruction.writes, true);
  if (instruction.domain != Domain::general || text.operands.size() != 1) return;
  if (access.is_store)
    instruction.result = {registers::memory, expression_of(data[0])};
  else
    instruction.result = {data[0], expression_of(registers::memory), text.mnemonic.starts_with("ldrs")};
}

}  // namespace

Describer arm_describer(Printer print) {
  return [print = std::move(print)](llvm::MCInst& decoded, Instruction& instruction) {
    const std::string line = print(decoded, instruction.address);
    const ArmText text(line);
    static_cast<Work&>(instruction) = arm_work(text);
    instruction.condition = llvm::StringSwitch<Condition>(text.mnemonic)
                                .Cases("b.eq", "b.ne", "cbz", "cbnz", Condition::equal)
                                .Cases("b.lt", "b.ge", "b.mi", "b.pl", Condition::signed_below)
                                .Cases("b.le", "b.gt", Condition::signed_at_most)
                                .Cases("b.lo", "b.hs", Condition::unsigned_below)
                                .Cases("b.ls", "b.hi", Condition::unsigned_at_most)
                                .Default(Condition::other);
    if (instruction.operation == Operation::multiply_add && !text.operands.empty()) {
      const bool accumulates = is_among(text.mnemonic, "fmla fmls fnmla fnmls fcmla mla mls");
      instruction.addend = ArmRegister(accumulates ? text.operands.front() : text.operands.back()).name;
    }
    if (!text.address.empty() && is_among(text.mnemonic, "ld* st* swp* cas*")) {
      add_arm_access(text, instruction);
    } else if (instruction.domain == Domain::general) {
      const bool extends_sign = !text.operands.empty() && text.operands.back().starts_with("sxt");
      if (const auto value = arm_integer_result(text))
        instruction.result = {instruction.writes[0], *value, extends_sign || text.mnemonic == "sxtw"};
    }
  };
}

}  // namespace headroom
