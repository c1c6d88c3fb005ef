#include "io/binary/corrected_model.hpp"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <array>

#include "io/binary/llvm_errors.hpp"

namespace headroom {
namespace {

namespace mca = llvm::mca;

/// What LLVM's x86 models give an instruction that nobody has measured.
constexpr unsigned placeholder_latency = 100;
constexpr int accumulator_bypass_cycles = 2;

void add_fault(const ModelFault& fault, ModelFault& truth) {
  if (fault.latency != 0) truth.latency = fault.latency;
  if (fault.micro_operations != 0) truth.micro_operations = fault.micro_operations;
  if (fault.ports_of) truth.ports_of = fault.ports_of;
  if (fault.accumulator_input >= 0) truth.accumulator_input = fault.accumulator_input;
  truth.is_cost_unknown |= fault.is_cost_unknown;
  if (fault.unit == SerialUnit::none) return;
  truth.unit = fault.unit;
  truth.least_cycles = fault.least_cycles;
  truth.cycles_per_element = fault.cycles_per_element;
}

/// VADDPDZrr for VADDPDZrm and for its broadcast VADDPDZrmb. Empty for a name without a memory operand.
std::string register_form_name(llvm::StringRef opcode) {
  const std::size_t memory = opcode.find('m');
  if (memory == llvm::StringRef::npos) return {};
  llvm::StringRef rest = opcode.drop_front(memory + 1);
  rest.consume_front("b");
  return (opcode.take_front(memory) + "r" + rest).str();
}

std::unique_ptr<mca::Instruction> with_description(const mca::Instruction& original,
                                                   const mca::InstrDesc& description) {
  auto copy = std::make_unique<mca::Instruction>(description, original.getOpcode());
  copy->setMayLoad(original.getMayLoad());
  copy->setMayStore(original.getMayStore());
  copy->setHasSideEffects(original.getHasSideEffects());
  copy->setBeginGroup(original.getBeginGroup());
  copy->setEndGroup(original.getEndGroup());
  copy->setRetireOOO(original.getRetireOOO());
  if (original.isOptimizableMove()) copy->setOptimizableMove();
  llvm::append_range(copy->getUses(), original.getUses());
  for (const auto& [write, described] : llvm::zip(original.getDefs(), description.Writes))
    copy->getDefs().emplace_back(described, write.getRegisterID(), write.clearsSuperRegisters(),
                                 write.isWriteZero());
  return copy;
}

bool updates_base_of_load(const Instruction& instruction) {
  return instruction.memory && instruction.memory->base_update && !instruction.memory->is_store;
}

}  // namespace

CorrectedModel::CorrectedModel(const LlvmTarget& target, const llvm::MCSubtargetInfo& processor,
                               const Cpu& cpu)
    : target_(target),
      processor_(processor),
      cpu_(cpu),
      instruments_(processor, *target.instruction_info),
      builder_(processor, *target.instruction_info, *target.register_info, target.analysis.get(),
               instruments_,
               /*CallLatency=*/1) {
  const auto shares_model = [&](llvm::StringRef name) {
    return target.any_processor->isCPUStringValid(name) &&
           processor.getSchedModelForCPU(name).getProcessorID() == processor.getSchedModel().getProcessorID();
  };
  for (const ModelFault& fault : model_faults()) {
    if (fault.spares_other_cpus ? cpu.name == fault.cpus
                                : llvm::any_of(llvm::split(fault.cpus, ' '), shares_model))
      faults_.emplace_back(llvm::Regex(std::string("^(") + fault.opcodes + ")$"), &fault);
  }
}

const CorrectedModel::Correction& CorrectedModel::correction_of(unsigned opcode) {
  const auto [known, is_new] = corrections_.try_emplace(opcode);
  Correction& correction = known->second;
  if (!is_new) return correction;
  for (const auto& [opcodes, fault] : faults_)
    if (opcodes.match(target_.instruction_info->getName(opcode))) add_fault(*fault, correction.truth);
  if (const int input = correction.truth.accumulator_input; input >= 0)
    correction.late_inputs = {1U << input, accumulator_bypass_cycles, true};
  else if (target_.is_x86 && correction.truth.latency == 0)
    correction.late_inputs = inputs_after_load(opcode);
  return correction;
}

std::optional<int> CorrectedModel::latency_of(unsigned opcode) const {
  const llvm::MCSchedClassDesc& costs =
      *processor_.getSchedModel().getSchedClassDesc(target_.instruction_info->get(opcode).getSchedClass());
  if (!costs.isValid() || costs.isVariant()) return std::nullopt;
  return llvm::MCSchedModel::computeInstrLatency(processor_, costs);
}

/// An operation on memory needs its registers only once it has loaded, so a chain through them is as quick as
/// without the load. The models have that for some inputs of some instructions only.
LateInputs CorrectedModel::inputs_after_load(unsigned opcode) const {
  const llvm::MCInstrDesc& description = target_.instruction_info->get(opcode);
  if (!description.mayLoad() || description.mayStore()) return {};
  const unsigned on_registers =
      target_.opcode_named(register_form_name(target_.instruction_info->getName(opcode)));
  const auto with_load = latency_of(opcode);
  const auto without_load = on_registers != 0 ? latency_of(on_registers) : std::nullopt;
  if (!with_load || !without_load) return {};
  LateInputs late{.cycles = *with_load - *without_load};
  for (const auto& [index, operand] :
       llvm::enumerate(description.operands().drop_front(description.getNumDefs())))
    if (operand.OperandType != llvm::MCOI::OPERAND_MEMORY) late.inputs |= 1U << index;
  return late;
}

const mca::InstrDesc& CorrectedModel::plain_description(unsigned opcode) {
  llvm::MCInst plain;
  plain.setOpcode(opcode);
  for (const llvm::MCOperandInfo& operand : target_.instruction_info->get(opcode).operands())
    plain.addOperand(operand.RegClass < 0 ? llvm::MCOperand::createImm(0) : llvm::MCOperand::createReg(0));
  return llvm::cantFail(builder_.createInstruction(plain, {}))->getDesc();
}

std::unique_ptr<mca::InstrDesc> CorrectedModel::describe(const mca::Instruction& original,
                                                         const Instruction& instruction, bool is_free) {
  const ModelFault& truth = correction_of(original.getOpcode()).truth;
  const mca::InstrDesc& old = original.getDesc();
  auto description = std::make_unique<mca::InstrDesc>();
  description->SchedClassID = old.SchedClassID;
  description->NumMicroOps = is_free                       ? 1
                             : truth.micro_operations != 0 ? truth.micro_operations
                                                           : old.NumMicroOps;
  if (!is_free) {
    const mca::InstrDesc& ports =
        truth.ports_of ? plain_description(target_.opcode_named(truth.ports_of)) : old;
    description->Resources = ports.Resources;
    description->UsedBuffers = ports.UsedBuffers;
    description->UsedProcResUnits = ports.UsedProcResUnits;
    description->UsedProcResGroups = ports.UsedProcResGroups;
    description->MustIssueImmediately = ports.MustIssueImmediately;
    description->HasPartiallyOverlappingGroups = ports.HasPartiallyOverlappingGroups;
    const unsigned load_latency = original.getMayLoad() ? processor_.getSchedModel().LoadLatency : 0;
    description->MaxLatency = truth.latency != 0 ? truth.latency + load_latency : old.MaxLatency;
  }
  const bool updates_base = updates_base_of_load(instruction);
  const bool keeps_latencies = !is_free && truth.latency == 0 && !updates_base;
  for (const mca::WriteState& write : original.getDefs()) {
    // The updated base comes first. Some models let it wait for the loaded data.
    const bool is_base = updates_base && description->Writes.empty();
    description->Writes.push_back({.Latency = is_base           ? 1
                                              : keeps_latencies ? write.getLatency()
                                                                : description->MaxLatency,
                                   .SClassOrWriteResourceID = write.getWriteResourceID()});
  }
  return description;
}

std::unique_ptr<mca::Instruction> CorrectedModel::lower(const Instruction& instruction) {
  auto lowered = value_or_empty(builder_.createInstruction(llvm_instruction_of(instruction.form), {}));
  if (!lowered) return nullptr;
  const ModelFault& truth = correction_of(instruction.form.opcode).truth;
  const bool has_placeholder = target_.is_x86 && lowered->getLatency() == placeholder_latency;
  if (truth.is_cost_unknown || (has_placeholder && truth.latency == 0)) return nullptr;

  // Each model knows some idioms, on some registers.
  const bool zeroes = instruction.idiom == Idiom::zero ||
                      (instruction.idiom == Idiom::zero_on_zen && cpu_.name.starts_with("znver"));
  const bool is_free =
      zeroes && instruction.writes[0] < registers::first_mask && !lowered->getDesc().isZeroLatency();
  if (zeroes || instruction.idiom == Idiom::all_ones)
    for (mca::ReadState& read : lowered->getUses()) read.setIndependentFromDef();

  if (!is_free && truth.latency == 0 && truth.micro_operations == 0 && !truth.ports_of &&
      !updates_base_of_load(instruction))
    return lowered;
  auto& description = descriptions_[{&lowered->getDesc(), lowered->getDefs().size(), is_free}];
  if (!description) description = describe(*lowered, instruction, is_free);
  return with_description(*lowered, *description);
}

double CorrectedModel::serial_cycles(std::span<const Instruction> body) {
  std::array<double, static_cast<std::size_t>(SerialUnit::count)> held{};
  for (const Instruction& instruction : body) {
    const ModelFault& truth = correction_of(instruction.form.opcode).truth;
    if (truth.unit == SerialUnit::none) continue;
    const unsigned elements = instruction.bits_on(cpu_.vector_bits) / std::max(instruction.element_bits, 1U);
    held[static_cast<std::size_t>(truth.unit)] +=
        std::max(truth.least_cycles, truth.cycles_per_element * elements);
  }
  return std::ranges::max(held);
}

}  // namespace headroom
