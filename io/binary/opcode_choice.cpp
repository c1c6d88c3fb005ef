#include "io/binary/opcode_choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>

namespace headroom {
namespace {

/// Format strings; {0} is the element type. Empty where there is no such instruction.
struct OpcodePatterns {
  Operation operation;
  std::string_view floating_point;
  std::string_view integer;
};

// {0} is PD, PS, SD or SS; {1} is Q or D. The first row of an operation that LLVM knows is used.
constexpr std::array x86_patterns = std::to_array<OpcodePatterns>({
    {Operation::move, "MOVU{0}", "MOVU{0}"},
    {Operation::move, "MOV{0}", "MOV{0}"},
    {Operation::add, "ADD{0}", "PADD{1}"},
    {Operation::multiply, "MUL{0}", "PMULL{1}"},
    {Operation::multiply_add, "FMADD231{0}", ""},
    {Operation::divide, "DIV{0}", ""},
    {Operation::square_root, "SQRT{0}", ""},
    {Operation::min_max, "MAX{0}", "PMAXSD"},
    {Operation::compare, "CMP{0}", "PCMPEQ{1}"},
    {Operation::select, "BLENDV{0}", "BLENDV{0}"},
    {Operation::select, "BLENDM{0}", "BLENDM{0}"},
    {Operation::logic, "AND{0}", "AND{0}"},
    {Operation::shift, "", "PSLL{1}"},
    {Operation::convert, "CVTDQ2{0}", ""},
    {Operation::round, "ROUND{0}", ""},
    {Operation::round, "RNDSCALE{0}", ""},
    {Operation::shuffle, "UNPCKL{0}", "PUNPCKLDQ"},
});

// {0} is v2f64 or v4f32; {1} is v2i64 or v4i32.
constexpr std::array neon_patterns = std::to_array<OpcodePatterns>({
    {Operation::move, "ORRv16i8", "ORRv16i8"},
    {Operation::add, "FADD{0}", "ADD{1}"},
    {Operation::multiply, "FMUL{0}", "MUL{1}"},
    {Operation::multiply_add, "FMLA{0}", "MLA{1}"},
    {Operation::divide, "FDIV{0}", ""},
    {Operation::square_root, "FSQRT{0}", ""},
    {Operation::min_max, "FMAXNM{0}", "SMAX{1}"},
    {Operation::compare, "FCMGT{0}", "CMGT{1}"},
    {Operation::select, "BSLv16i8", "BSLv16i8"},
    {Operation::logic, "ANDv16i8", "ANDv16i8"},
    {Operation::shift, "", "SHL{1}_shift"},
    {Operation::convert, "SCVTF{0}", ""},
    {Operation::round, "FRINTN{0}", ""},
    {Operation::shuffle, "ZIP1{1}", "ZIP1{1}"},
});

// {0} is D or S.
constexpr std::array sve_patterns = std::to_array<OpcodePatterns>({
    {Operation::move, "ORR_ZZZ", "ORR_ZZZ"},
    {Operation::add, "FADD_ZZZ_{0}", "ADD_ZZZ_{0}"},
    {Operation::multiply, "FMUL_ZZZ_{0}", "MUL_ZPmZ_{0}"},
    {Operation::multiply_add, "FMLA_ZPmZZ_{0}", "MLA_ZPmZZ_{0}"},
    {Operation::divide, "FDIV_ZPmZ_{0}", "SDIV_ZPmZ_{0}"},
    {Operation::square_root, "FSQRT_ZPmZ_{0}", ""},
    {Operation::min_max, "FMAXNM_ZPmZ_{0}", "SMAX_ZPmZ_{0}"},
    {Operation::compare, "FCMGT_PPzZZ_{0}", "CMPGT_PPzZZ_{0}"},
    {Operation::select, "SEL_ZPZZ_{0}", "SEL_ZPZZ_{0}"},
    {Operation::logic, "AND_ZZZ", "AND_ZZZ"},
    {Operation::shift, "", "LSL_ZZI_{0}"},
    {Operation::convert, "SCVTF_ZPmZ_{0}to{0}", ""},
    {Operation::round, "FRINTN_ZPmZ_{0}", ""},
    {Operation::shuffle, "ZIP1_ZZZ_{0}", "ZIP1_ZZZ_{0}"},
    {Operation::insert_part, "SPLICE_ZPZ_{0}", ""},
    {Operation::extract_part, "EXT_ZZI", ""},
});

std::vector<std::string> names_from(std::span<const OpcodePatterns> table, const InstructionRequest& request,
                                    std::string_view type, std::string_view integer_type) {
  std::vector<std::string> names;
  for (const OpcodePatterns& row : table) {
    const std::string_view pattern =
        request.domain == Domain::floating_point ? row.floating_point : row.integer;
    if (row.operation == request.operation && !pattern.empty())
      names.push_back(fmt::format(fmt::runtime(pattern), type, integer_type));
  }
  return names;
}

/// With the width, but without the V of AVX and the kinds of the operands.
std::vector<std::string> x86_stems(const InstructionRequest& request) {
  const bool is_double = request.element_bits == 64;
  if (request.operation == Operation::insert_part)
    return {request.bits == 512 ? "INSERTF32x4Z" : "INSERTF128"};
  if (request.operation == Operation::extract_part)
    return {request.bits == 512 ? "EXTRACTF32x4Z" : "EXTRACTF128"};
  if (request.operation == Operation::move_lane)
    return {is_double ? "MOVHPD" : request.memory->is_load ? "INSERTPS" : "EXTRACTPS"};
  const std::string type{request.bits < 128 ? 'S' : 'P', is_double ? 'D' : 'S'};
  std::vector<std::string> stems = names_from(x86_patterns, request, type, is_double ? "Q" : "D");
  for (std::string& stem : stems) stem += request.bits == 512 ? "Z" : request.bits == 256 ? "Y" : "";
  return stems;
}

std::vector<std::string_view> x86_operand_kinds(const InstructionRequest& request) {
  if (request.operation == Operation::shift) return {request.memory ? "mi" : "ri"};
  if (!request.memory) return {"rr", "r", "rri", "ri", "rrr", "rr0"};
  if (request.memory->is_store) return {"mr", "mri"};
  return {"rm", "m", "rmi", "mi", "rmr", "rm0"};
}

}  // namespace

std::vector<std::string> x86_opcode_names(const InstructionRequest& request, bool has_avx) {
  std::vector<std::string> names;
  for (const std::string& stem : x86_stems(request))
    for (const std::string_view kinds : x86_operand_kinds(request))
      names.push_back(fmt::format("{}{}{}", has_avx ? "V" : "", stem, kinds));
  return names;
}

std::vector<std::string> arm_opcode_names(const InstructionRequest& request) {
  if (request.domain == Domain::general) return {"ADDXri"};
  const bool is_double = request.element_bits == 64;
  if (request.memory) {
    const char* direction = request.memory->is_load ? "LD" : "ST";
    if (request.operation == Operation::move_lane)
      return {fmt::format("{}1i{}", direction, request.element_bits)};
    if (request.operation != Operation::move) return {};
    if (request.bits > 128) return {fmt::format("{}1{}_IMM", direction, is_double ? 'D' : 'W')};
    return {fmt::format("{}R{}ui", direction, request.bits == 128 ? 'Q' : is_double ? 'D' : 'S')};
  }
  if (request.bits > 128) return names_from(sve_patterns, request, is_double ? "D" : "S", "");
  return names_from(neon_patterns, request, is_double ? "v2f64" : "v4f32", is_double ? "v2i64" : "v4i32");
}

}  // namespace headroom
