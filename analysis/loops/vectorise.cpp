#include "analysis/loops/vectorise.hpp"

#include <algorithm>
#include <array>
#include <bitset>

namespace headroom {
namespace {

constexpr Register operand_scratch = registers::first_scratch;
constexpr Register part_scratch = registers::first_scratch + 1;
constexpr unsigned part_bits = 128;

/// What stands for one step in the merged iterations: `instructions`, `repeats` times.
struct Replacement {
  std::vector<Instruction> instructions;
  unsigned repeats = 1;
};

/// Writes the packed counterpart of one instruction.
class Packer {
 public:
  /// `piece_bits` of data were contiguous in the original; the result works on `bits`.
  Packer(const CycleModel& model, const Instruction& original, unsigned piece_bits, unsigned bits)
      : model_(model), original_(original), piece_bits_(piece_bits), bits_(bits) {}

  /// Nothing if the processor lacks one of the instructions.
  std::optional<std::vector<Instruction>> pack(bool is_lane_by_lane) && {
    is_lane_by_lane_ = is_lane_by_lane;
    if (is_lane_by_lane) instructions_.reserve(2 * bits_ / piece_bits_);
    const auto& memory = original_.memory;
    if (memory && original_.operation == Operation::move) {
      // Arm moves pairs of registers.
      for (const Register name : original_.writes) load(name);
      for (const Register name : memory->is_store ? original_.reads : RegisterList{}) store(name);
      if (memory->is_store && original_.reads.empty()) store(registers::none);
    } else {
      compute();
    }
    if (memory && memory->base_update) {
      const Register base = memory->base_update->destination;
      add({Domain::general, Operation::add, 64, 64, base, {base}});
    }
    return is_complete_ ? std::optional(std::move(instructions_)) : std::nullopt;
  }

 private:
  void add(const InstructionRequest& request) {
    const auto instruction = model_.select(request);
    is_complete_ &= instruction.has_value();
    if (instruction) instructions_.push_back(*instruction);
  }

  MemoryAccess access(bool is_store) const {
    return {.address = original_.memory->address, .is_load = !is_store, .is_store = is_store};
  }

  void move(Operation operation, unsigned bits, Register destination, RegisterList sources,
            std::optional<MemoryAccess> memory = {}) {
    add({Domain::floating_point, operation, piece_bits_ == 32 ? 32U : 64U, bits, destination, sources,
         memory});
  }

  void load(Register destination) {
    if (!is_lane_by_lane_) return move(Operation::move, bits_, destination, {}, access(false));
    const unsigned chunk_bits = std::max(piece_bits_, part_bits);
    for (unsigned done = 0; done < bits_; done += piece_bits_) {
      const Register part = done < chunk_bits ? destination : part_scratch;
      if (done % chunk_bits == 0)
        move(Operation::move, piece_bits_, part, {}, access(false));
      else
        move(Operation::move_lane, part_bits, part, {part}, access(false));
      if (part == part_scratch && (done + piece_bits_) % chunk_bits == 0)
        move(Operation::insert_part, bits_, destination, {destination, part});
    }
  }

  void store(Register source) {
    if (!is_lane_by_lane_) return move(Operation::move, bits_, registers::none, {source}, access(true));
    const unsigned chunk_bits = std::max(piece_bits_, part_bits);
    for (unsigned done = 0; done < bits_; done += piece_bits_) {
      const Register part = done < chunk_bits ? source : part_scratch;
      if (done % chunk_bits != 0) {
        move(Operation::move_lane, part_bits, registers::none, {part}, access(true));
        continue;
      }
      if (part == part_scratch) move(Operation::extract_part, bits_, part, {source});
      move(Operation::move, piece_bits_, registers::none, {part}, access(true));
    }
  }

  void compute() {
    const auto& memory = original_.memory;
    const bool updates_memory = memory && memory->is_store;
    InstructionRequest request{
        original_.domain == Domain::general ? Domain::vector_integer : original_.domain,
        original_.operation,
        original_.element_bits,
        bits_,
        updates_memory ? operand_scratch : original_.writes[0],
        original_.reads};
    if (memory && memory->is_load) {
      request.memory = access(false);
      if (is_lane_by_lane_ || !model_.select(request)) {
        request.memory.reset();
        load(operand_scratch);
        request.sources.add(operand_scratch);
      }
    }
    add(request);
    if (updates_memory) store(operand_scratch);
  }

  const CycleModel& model_;
  const Instruction& original_;
  unsigned piece_bits_;
  unsigned bits_;
  bool is_lane_by_lane_ = false;
  bool is_complete_ = true;
  std::vector<Instruction> instructions_;
};

class Vectoriser {
 public:
  Vectoriser(const TracedPath& path, const VectorisingRules& rules, const CycleModel& model)
      : path_(path), rules_(rules), model_(model), vector_bits_(model.cpu().vector_bits) {}

  std::optional<LoopBody> run() {
    iterations_ = iterations_to_fill_vector();
    if (iterations_ < 2) return std::nullopt;
    const std::vector<Instruction> original = original_body(path_).instructions;
    std::vector<Replacement> replacements;
    for (std::size_t step = 0; step < original.size(); ++step) {
      Replacement& replacement = replacements.emplace_back(replace(step, original[step]));
      for (Instruction& instruction : replacement.instructions)
        for (const Register name : original[step].severed)
          if (original[step].inputs().contains(name)) instruction.severed.add(name);
      for (const Register name : original[step].writes) repeats_of_writer_[name] = replacement.repeats;
    }
    // Repeats follow each other as whole iterations do, so that they depend on each other no more than those.
    LoopBody body{.iterations = iterations_};
    std::size_t size = 0;
    for (const Replacement& replacement : replacements)
      size += replacement.instructions.size() * replacement.repeats;
    body.instructions.reserve(size);
    for (unsigned pass = 0; pass < iterations_; ++pass) add_pass(pass, original, replacements, body);
    return body;
  }

 private:
  /// What a step that is not repeated would have written is there from the first pass. Its register may hold
  /// a later result by now, and waiting for that would make up a chain.
  static void add_pass(unsigned pass, const std::vector<Instruction>& original,
                       const std::vector<Replacement>& replacements, LoopBody& body) {
    std::bitset<registers::count> is_stale;
    for (std::size_t step = 0; step < original.size(); ++step) {
      const bool is_repeated = pass < replacements[step].repeats;
      for (std::size_t part = 0; is_repeated && part < replacements[step].instructions.size(); ++part) {
        Instruction& added = body.instructions.emplace_back(replacements[step].instructions[part]);
        for (const Register name : original[step].inputs())
          if (is_stale[name]) added.severed.add(name);
      }
      for (const Register name : original[step].outputs()) is_stale[name] = !is_repeated;
    }
  }

  bool is_to_be_packed(std::size_t step) const {
    return path_.roles[step].is_packable &&
           (rules_.packs_scalar_integers || path_.steps[step].instruction->domain != Domain::general);
  }

  /// Floating-point arithmetic decides if there is any: narrower integers beside it use part of a vector.
  unsigned iterations_to_fill_vector() const {
    unsigned narrowest_arithmetic = 0;
    unsigned narrowest = vector_bits_;
    for (std::size_t step = 0; step < path_.steps.size(); ++step) {
      const Instruction& instruction = *path_.steps[step].instruction;
      const unsigned bits = path_.roles[step].bits;
      if (!is_to_be_packed(step) || bits < 32 || instruction.is_copy() ||
          instruction.operation == Operation::other)
        continue;
      narrowest = std::min(narrowest, bits);
      if (instruction.domain == Domain::floating_point && instruction.is_arithmetic())
        narrowest_arithmetic = narrowest_arithmetic == 0 ? bits : std::min(narrowest_arithmetic, bits);
    }
    return vector_bits_ / (narrowest_arithmetic != 0 ? narrowest_arithmetic : narrowest);
  }

  Replacement replace(std::size_t step, const Instruction& instruction) const {
    const StepEvolution& evolution = path_.evolutions[step];
    const unsigned data_bits = path_.roles[step].bits;
    if (is_to_be_packed(step) && data_bits == 0) return {{instruction}, 1};
    if (is_to_be_packed(step) && data_bits >= 32 && data_bits < vector_bits_) {
      const unsigned bits = std::clamp(data_bits * iterations_, part_bits, vector_bits_);
      const bool is_lane_by_lane = evolution.address.change > rules_.least_regular_packed;
      if (auto packed = Packer(model_, instruction, data_bits, bits).pack(is_lane_by_lane))
        return {std::move(*packed), std::max(1U, data_bits * iterations_ / bits)};
    }
    return {{instruction}, repeats_of(instruction, evolution)};
  }

  unsigned repeats_of(const Instruction& instruction, const StepEvolution& evolution) const {
    if (instruction.flow == Flow::branch) {
      unsigned repeats = 1;
      for (const Register name : instruction.reads) repeats = std::max(repeats, repeats_of_writer_[name]);
      return repeats;
    }
    const bool has_side_effect =
        instruction.flow == Flow::call || (instruction.memory && instruction.operation == Operation::other);
    const bool runs_once = instruction.domain == Domain::general && !has_side_effect &&
                           evolution.inputs.is_regular() && evolution.address.change == Change::none;
    return runs_once ? 1 : iterations_;
  }

  const TracedPath& path_;
  const VectorisingRules& rules_;
  const CycleModel& model_;
  unsigned vector_bits_;
  unsigned iterations_ = 1;
  std::array<unsigned, registers::count> repeats_of_writer_{};
};

}  // namespace

std::optional<LoopBody> vectorise(const TracedPath& path, const VectorisingRules& rules,
                                  const CycleModel& model) {
  return Vectoriser(path, rules, model).run();
}

}  // namespace headroom
