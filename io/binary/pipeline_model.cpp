#include "io/binary/pipeline_model.hpp"

#include <llvm/MCA/Context.h>
#include <llvm/MCA/HWEventListener.h>

#include <map>
#include <unordered_map>

#include "analysis/base/table.hpp"
#include "io/binary/core_simulation.hpp"
#include "io/binary/corrected_model.hpp"
#include "io/binary/llvm_target.hpp"
#include "io/binary/opcode_choice.hpp"
#include "io/binary/steady_state.hpp"

namespace headroom {
namespace {

namespace mca = llvm::mca;

/// A last stage of the pipeline that only watches it, and pauses it for good once the loop's rate is known.
class Stopwatch final : public mca::Stage, public mca::HWEventListener {
 public:
  explicit Stopwatch(SteadyState& state) : state_(state) {}

  bool hasWorkToComplete() const override { return false; }
  llvm::Error execute(mca::InstRef& /*instruction*/) override { return llvm::Error::success(); }
  llvm::Error cycleEnd() override {
    ++cycle_;
    return state_.cycles() ? llvm::make_error<mca::InstStreamPause>() : llvm::Error(llvm::Error::success());
  }

  using mca::HWEventListener::onEvent;
  void onEvent(const mca::HWInstructionEvent& event) override {
    if (event.Type == mca::HWInstructionEvent::Retired) state_.add_retirement(cycle_);
  }

 private:
  SteadyState& state_;
  unsigned cycle_ = 0;
};

/// Goes round the body for a number of instructions that need not make whole iterations.
class RepeatingSource final : public mca::SourceMgr {
 public:
  RepeatingSource(llvm::ArrayRef<UniqueInst> body, std::size_t count) : body_(body), count_(count) {}

  llvm::ArrayRef<UniqueInst> getInstructions() const override { return body_; }
  bool hasNext() const override { return next_ < count_; }
  bool isEnd() const override { return !hasNext(); }
  mca::SourceRef peekNext() const override { return {next_, *body_[next_ % body_.size()]}; }
  void updateNext() override { ++next_; }

 private:
  llvm::ArrayRef<UniqueInst> body_;
  std::size_t count_;
  unsigned next_ = 0;
};

/// Equal for bodies that the simulation cannot tell apart: those that differ only in the registers allocated
/// and in immediates. A register stands as the order of its first use, and which part of the whole register
/// it is.
std::string simulation_key(const LlvmTarget& target, llvm::ArrayRef<std::unique_ptr<mca::Instruction>> body) {
  std::string key;
  const auto append = [&](std::size_t value) {
    key += {static_cast<char>(value), static_cast<char>(value >> 8)};
  };
  std::array<unsigned, registers::count> order_of{};
  unsigned registers_seen = 0;
  const auto append_register = [&](unsigned llvm_register) {
    append(target.shape_of(llvm_register));
    for (const Register name : target.registers_in(llvm_register)) {
      if (order_of[name] == 0) order_of[name] = ++registers_seen;
      append(order_of[name]);
    }
  };
  for (const auto& instruction : body) {
    append(instruction->getOpcode());
    append(instruction->getDesc().SchedClassID);
    append(instruction->getDefs().size() << 8 | instruction->getUses().size() << 1 |
           (instruction->isOptimizableMove() ? 1 : 0));
    for (const mca::WriteState& write : instruction->getDefs()) append_register(write.getRegisterID());
    for (const mca::ReadState& read : instruction->getUses()) {
      append(read.getDescriptor().UseIndex << 1 | (read.isIndependentFromDef() ? 1 : 0));
      append_register(read.getRegisterID());
    }
  }
  return key;
}

class PipelineModel final : public CycleModel {
 public:
  PipelineModel(const LlvmTarget& target, std::unique_ptr<llvm::MCSubtargetInfo> processor, Cpu cpu)
      : target_(target),
        processor_(std::move(processor)),
        cpu_(std::move(cpu)),
        model_(target, *processor_, cpu_) {
    const auto has = [&](const char* feature) { return processor_->checkFeatures(feature); };
    has_extension_ = {true, target.is_x86 && has("+avx"), target.is_x86 && has("+fma"),
                      target.is_x86 && has("+avx512f"), !target.is_x86 && has("+sve")};
  }

  const Cpu& cpu() const override { return cpu_; }

  std::optional<Instruction> select(const InstructionRequest& request) const override {
    const unsigned opcode = opcode_for(request);
    if (opcode == 0) return std::nullopt;
    Instruction instruction;
    static_cast<Work&>(instruction) = {.domain = request.domain,
                                       .operation = request.operation,
                                       .extension = extension_for(request.bits),
                                       .is_packed = request.bits > request.element_bits,
                                       .element_bits = request.element_bits,
                                       .bits = request.bits};
    instruction.reads = request.sources;
    instruction.writes = {request.destination};
    instruction.memory = request.memory;
    instruction.form = machine_form_of(with_operands(opcode, request));
    return instruction;
  }

  double cycles(std::span<const Instruction> body) override {
    const auto can_run = [&](const Instruction& one) { return one.has_fixed_cost && has(one.extension); };
    if (body.empty() || !std::ranges::all_of(body, can_run)) return absent;
    std::vector<std::unique_ptr<mca::Instruction>> lowered;
    const bool has_vex = target_.is_x86 && std::ranges::any_of(body, [](const Instruction& one) {
                           return one.extension != Extension::base;
                         });
    for (const Instruction& instruction : body) {
      if (!lowered.emplace_back(lower(instruction))) return absent;
      if (has_vex && instruction.domain != Domain::general) write_whole_vectors(*lowered.back());
      if (const auto& memory = instruction.memory; memory && memory->is_store && memory->base_update)
        lowered.push_back(split_off_update(*lowered.back(), memory->base_update->destination));
    }
    const auto [known, is_new] = cycles_of_.try_emplace(simulation_key(target_, lowered), absent);
    if (is_new)
      known->second =
          processor_->getSchedModel().isOutOfOrder() ? simulate(lowered) : simulate_in_order(lowered);
    return std::max(known->second, model_.serial_cycles(body));
  }

 private:
  bool has(Extension extension) const { return has_extension_[static_cast<std::size_t>(extension)]; }

  Extension extension_for(unsigned bits) const {
    if (!target_.is_x86) return bits > 128 ? Extension::sve : Extension::base;
    return bits > 256 ? Extension::avx512 : has(Extension::avx) ? Extension::avx : Extension::base;
  }

  unsigned opcode_for(const InstructionRequest& request) const {
    const int access = !request.memory ? 0 : request.memory->is_load ? 1 : 2;
    const auto [known, is_new] = opcodes_.try_emplace(
        {request.domain, request.operation, request.element_bits, request.bits, access}, 0);
    if (!is_new) return known->second;
    for (const std::string& name :
         target_.is_x86 ? x86_opcode_names(request, has(Extension::avx)) : arm_opcode_names(request))
      if (known->second == 0) known->second = target_.opcode_named(name);
    return known->second;
  }

  /// The simulation follows dependences through whichever registers it is given, and skips the null register.
  llvm::MCInst with_operands(unsigned opcode, const InstructionRequest& request) const {
    RegisterList sources;
    if (request.sources.contains(request.destination))
      sources.add(request.destination);  // an accumulator comes first
    for (const Register name : request.sources) sources.add(name);
    const RegisterList address = request.memory ? request.memory->address_registers() : RegisterList{};
    std::size_t sources_used = 0;
    std::size_t address_used = 0;

    llvm::MCInst instruction;
    instruction.setOpcode(opcode);
    const llvm::MCInstrDesc& description = target_.instruction_info->get(opcode);
    for (const llvm::MCOperandInfo& operand : description.operands()) {
      const llvm::StringRef kind = target_.class_of(operand);
      Register name = registers::none;
      if (operand.RegClass < 0) {
        instruction.addOperand(llvm::MCOperand::createImm(0));
        continue;
      }
      if (instruction.getNumOperands() < description.getNumDefs())
        name = request.destination;
      else if (request.memory &&
               (operand.OperandType == llvm::MCOI::OPERAND_MEMORY || kind.starts_with("GPR64")))
        name = address[address_used++];
      else if (!kind.starts_with("PPR"))
        name = sources[sources_used++];
      instruction.addOperand(llvm::MCOperand::createReg(target_.llvm_register(name, request.bits)));
    }
    return instruction;
  }

  /// Null if the model lacks the instruction.
  std::unique_ptr<mca::Instruction> lower(const Instruction& instruction) {
    auto lowered = model_.lower(instruction);
    if (!lowered || instruction.severed.empty()) return lowered;
    for (mca::ReadState& read : lowered->getUses())
      if (instruction.severed.contains(target_.registers_in(read.getRegisterID())[0]))
        read.setIndependentFromDef();
    return lowered;
  }

  /// An SSE instruction that a rewrite has left among AVX ones would keep the upper part of its register, and
  /// so make up a chain from the value before. A compiler would give it its AVX form.
  void write_whole_vectors(mca::Instruction& instruction) const {
    for (mca::WriteState& write : instruction.getDefs()) {
      if (!registers::is_vector(target_.registers_in(write.getRegisterID())[0])) continue;
      const auto* description =
          std::ranges::find(instruction.getDesc().Writes, write.getLatency(), &mca::WriteDescriptor::Latency);
      write =
          mca::WriteState(*description, write.getRegisterID(), /*clearsSuperRegs=*/true, write.isWriteZero());
    }
  }

  /// The simulation would let the updated base of a store wait for the stored data, which processors do not.
  std::unique_ptr<mca::Instruction> split_off_update(mca::Instruction& store, Register base) {
    llvm::erase_if(store.getDefs(), [&](const mca::WriteState& write) {
      return target_.registers_in(write.getRegisterID()).contains(base);
    });
    return lower(select({Domain::general, Operation::add, 64, 64, base, {base}}).value());
  }

  double simulate(llvm::ArrayRef<std::unique_ptr<mca::Instruction>> body) {
    std::vector<LateInputs> late_inputs;
    late_inputs.reserve(body.size());
    for (const auto& instruction : body)
      late_inputs.push_back(model_.late_inputs_of(instruction->getOpcode()));
    return simulate_out_of_order(*processor_, *target_.register_info, body, late_inputs);
  }

  double simulate_in_order(llvm::ArrayRef<std::unique_ptr<mca::Instruction>> body) const {
    SteadyState state(body.size());
    RepeatingSource source(body, state.most_instructions());
    mca::CustomBehaviour behaviour(*processor_, source, *target_.instruction_info);
    mca::Context context(*target_.register_info, *processor_);
    const auto pipeline =
        context.createDefaultPipeline({0, 0, 0, 0, 0, 0, /*NoAlias=*/true}, source, behaviour);
    auto stopwatch = std::make_unique<Stopwatch>(state);
    pipeline->addEventListener(stopwatch.get());
    pipeline->appendStage(std::move(stopwatch));
    llvm::consumeError(pipeline->run().takeError());
    return state.cycles().value_or(absent);
  }

  const LlvmTarget& target_;
  std::unique_ptr<const llvm::MCSubtargetInfo> processor_;
  Cpu cpu_;
  std::array<bool, 5> has_extension_{};  ///< by Extension
  CorrectedModel model_;
  mutable std::map<std::tuple<Domain, Operation, unsigned, unsigned, int>, unsigned> opcodes_;
  std::unordered_map<std::string, double> cycles_of_;
};

}  // namespace

std::unique_ptr<CycleModel> make_pipeline_model(std::string_view architecture, const Cpu& cpu) {
  const LlvmTarget* target = LlvmTarget::of(architecture);
  auto processor = target ? target->processor(cpu.name) : nullptr;
  if (!processor || !processor->getSchedModel().hasInstrSchedModel() || cpu.vector_bits < 128) return nullptr;
  return std::make_unique<PipelineModel>(*target, std::move(processor), cpu);
}

}  // namespace headroom
