#include "io/binary/core_simulation.hpp"

#include <llvm/MCA/HardwareUnits/RegisterFile.h>
#include <llvm/MCA/HardwareUnits/ResourceManager.h>

#include <algorithm>
#include <climits>
#include <map>
#include <span>
#include <vector>

#include "io/binary/steady_state.hpp"

namespace headroom {
namespace {

namespace mca = llvm::mca;
using LoweredBody = llvm::ArrayRef<std::unique_ptr<mca::Instruction>>;

constexpr int never = INT_MAX;
constexpr int unlimited = INT_MAX;

/// Free entries of the queues that an instruction holds until it retires.
struct Queues {
  int reorder = 0;  ///< in micro-operations
  int loads = unlimited;
  int stores = unlimited;
};

Queues queues_of(const llvm::MCSchedModel& model) {
  const Queues queues{static_cast<int>(model.MicroOpBufferSize)};
  if (!model.hasExtraProcessorInfo()) return queues;
  const llvm::MCExtraProcessorInfo& extra = model.getExtraProcessorInfo();
  const auto size_of = [&](unsigned resource) {
    const int size = resource == 0 ? 0 : model.getProcResource(resource)->BufferSize;
    return size > 0 ? size : unlimited;
  };
  return {extra.ReorderBufferSize > 0 ? static_cast<int>(extra.ReorderBufferSize) : queues.reorder,
          size_of(extra.LoadQueueID), size_of(extra.StoreQueueID)};
}

/// One run of an instruction of the body.
struct InFlight {
  struct Waiter {
    unsigned index;
    int delay;  ///< from this one's issue
  };

  const mca::Instruction* form = nullptr;
  const LateInputs* late = nullptr;
  int* blocked_in = nullptr;  ///< the last cycle in which ports were lacking for its kind
  std::span<mca::WriteState> writes;
  llvm::SmallVector<Waiter, 3> waiters;
  int register_users = 0;
  int unissued_inputs = 0;
  int ready_in = 0;
  int issued_in = never;
  int done_in = never;
};

class Core {
 public:
  Core(const llvm::MCSubtargetInfo& processor, const llvm::MCRegisterInfo& registers, LoweredBody body,
       llvm::ArrayRef<LateInputs> late_inputs)
      : processor_(processor),
        model_(processor.getSchedModel()),
        registers_(model_, registers),
        ports_(model_),
        capacity_(queues_of(model_)),
        free_(capacity_),
        state_(body.size()),
        stream_(state_.most_instructions()),
        register_counts_(registers_.getNumRegisterFiles()) {
    std::size_t write_count = 0;
    for (std::size_t index = 0; index < stream_.size(); ++index) {
      const mca::Instruction& form = *body[index % body.size()];
      stream_[index].form = &form;
      stream_[index].late = &late_inputs[index % body.size()];
      stream_[index].blocked_in =
          index < body.size() ? &blocked_in_[&form.getDesc()] : stream_[index - body.size()].blocked_in;
      write_count += form.getDefs().size();
    }
    writes_.reserve(write_count);  // the register file points into it
  }

  double run() {
    llvm::SmallVector<mca::ResourceRef, 16> freed;
    for (cycle_ = 1; !state_.cycles(); ++cycle_) {
      retire();
      registers_.cycleStart();
      freed.clear();
      ports_.cycleEvent(freed);
      issue_ready();
      dispatch();
    }
    return *state_.cycles();
  }

 private:
  Queues needs_of(const mca::Instruction& form) const {
    return {std::clamp(static_cast<int>(form.getNumMicroOps()), 1, capacity_.reorder),
            form.getMayLoad() ? 1 : 0, form.getMayStore() ? 1 : 0};
  }

  void give_back(const Queues& entries, int sign) {
    free_ = {free_.reorder + sign * entries.reorder, free_.loads + sign * entries.loads,
             free_.stores + sign * entries.stores};
  }

  void retire() {
    const unsigned most =
        model_.hasExtraProcessorInfo() ? model_.getExtraProcessorInfo().MaxRetirePerCycle : 0;
    for (unsigned count = 0; retired_ < dispatched_ && stream_[retired_].done_in < cycle_; ++retired_) {
      if (most > 0 && count++ == most) return;
      give_back(needs_of(*stream_[retired_].form), 1);
      for (mca::WriteState& write : stream_[retired_].writes) {
        if (write.isEliminated()) continue;
        for (write.onInstructionIssued(retired_); !write.isExecuted();) write.cycleEvent();
        registers_.removeRegisterWrite(write, register_counts_);
      }
      state_.add_retirement(static_cast<unsigned>(cycle_));
    }
  }

  /// Older instructions, and those with more users, go first.
  std::pair<int, unsigned> priority_of(unsigned index) const {
    return {static_cast<int>(index) - stream_[index].register_users, index};
  }

  void wake(unsigned index) {
    const auto place = std::ranges::upper_bound(woken_, priority_of(index), {},
                                                [&](unsigned each) { return priority_of(each); });
    next_tried_ = std::min(next_tried_, static_cast<std::size_t>(place - woken_.begin()));
    woken_.insert(place, index);
  }

  void issue_ready() {
    // New users have moved a few of them up.
    for (std::size_t next = 1; next < woken_.size(); ++next) {
      for (std::size_t at = next; at > 0 && priority_of(woken_[at]) < priority_of(woken_[at - 1]); --at)
        std::swap(woken_[at], woken_[at - 1]);
    }
    for (next_tried_ = 0; next_tried_ < woken_.size();) {
      const unsigned index = woken_[next_tried_];
      const InFlight& candidate = stream_[index];
      if (candidate.ready_in > cycle_ || *candidate.blocked_in == cycle_) {
        ++next_tried_;
      } else if (ports_.checkAvailability(candidate.form->getDesc()) != 0) {
        *candidate.blocked_in = cycle_;
      } else {
        woken_.erase(woken_.begin() + static_cast<std::ptrdiff_t>(next_tried_));
        issue(index);
      }
    }
  }

  void issue(unsigned index) {
    InFlight& issued = stream_[index];
    llvm::SmallVector<std::pair<mca::ResourceRef, mca::ReleaseAtCycles>, 8> used;
    ports_.releaseBuffers(issued.form->getUsedBuffers());
    ports_.issueInstruction(issued.form->getDesc(), used);
    issued.issued_in = cycle_;
    issued.done_in = cycle_ + static_cast<int>(issued.form->getLatency());
    for (const auto& [waiter, delay] : issued.waiters) {
      stream_[waiter].ready_in = std::max(stream_[waiter].ready_in, cycle_ + delay);
      if (--stream_[waiter].unissued_inputs == 0) wake(waiter);
    }
  }

  bool has_room_for(const mca::Instruction& form) const {
    const Queues needs = needs_of(form);
    llvm::SmallVector<llvm::MCPhysReg, 4> written;
    for (const mca::WriteState& write : form.getDefs()) written.push_back(write.getRegisterID());
    return needs.reorder <= free_.reorder && needs.loads <= free_.loads && needs.stores <= free_.stores &&
           ports_.canBeDispatched(form.getUsedBuffers()) == mca::RS_BUFFER_AVAILABLE &&
           registers_.isAvailable(written) == 0;
  }

  /// An instruction that is wider than a cycle starts one, and owes the rest to the next.
  void dispatch() {
    const auto width = static_cast<int>(model_.IssueWidth);
    for (slots_ = std::min(slots_, 0) + width; slots_ > 0 && dispatched_ < stream_.size(); ++dispatched_) {
      const mca::Instruction& form = *stream_[dispatched_].form;
      const auto micro_operations = static_cast<int>(form.getNumMicroOps());
      if (slots_ < (form.getBeginGroup() ? width : std::min(micro_operations, width)) || !has_room_for(form))
        return;
      slots_ -= form.getEndGroup() ? std::max(micro_operations, slots_) : micro_operations;
      give_back(needs_of(form), -1);
      enter(dispatched_);
    }
  }

  void enter(unsigned index) {
    InFlight& entering = stream_[index];
    const mca::Instruction& form = *entering.form;
    const std::size_t first_write = writes_.size();
    writes_.insert(writes_.end(), form.getDefs().begin(), form.getDefs().end());
    writer_of_.resize(writes_.size(), index);
    entering.writes = std::span(writes_).subspan(first_write);

    const bool is_eliminated = form.isOptimizableMove() && eliminate(entering);
    if (!is_eliminated) wait_for_reads(index);
    for (mca::WriteState& write : entering.writes) {
      registers_.addRegisterWrite({index, &write}, register_counts_);
      // A write to part of a register must not end before the one to the whole.
      if (const mca::WriteState* whole = write.getDependentWrite()) {
        const int overlap = std::max(static_cast<int>(write.getLatency()) - 1, 0);
        wait_for_register(index, writer_of_[whole - writes_.data()],
                          static_cast<int>(whole->getLatency()) - overlap);
      }
    }
    if (is_eliminated) {
      entering.issued_in = entering.done_in = cycle_;
      return;
    }
    keep_memory_order(index);
    ports_.reserveBuffers(form.getUsedBuffers());
    if (entering.unissued_inputs > 0) return;
    const bool skips_queue = form.getDesc().isZeroLatency() || form.getDesc().MustIssueImmediately;
    if (skips_queue && entering.ready_in <= cycle_) return issue(index);
    wake(index);
  }

  bool eliminate(const InFlight& move) {
    llvm::SmallVector<mca::ReadState, 2> reads(move.form->getUses());
    return registers_.tryEliminateMoveOrSwap({move.writes.data(), move.writes.size()}, reads);
  }

  void wait_for_reads(unsigned index) {
    const LateInputs& late = *stream_[index].late;
    for (const mca::ReadState& read : stream_[index].form->getUses()) {
      if (read.isIndependentFromDef()) continue;
      const bool is_late = (late.inputs >> std::min(read.getDescriptor().UseIndex, 31U) & 1) != 0;
      llvm::SmallVector<mca::WriteRef, 4> sources;
      llvm::SmallVector<mca::WriteRef, 4> retired_sources;
      registers_.collectWrites(processor_, read, sources, retired_sources);
      for (const mca::WriteRef& source : sources) {
        int advance =
            processor_.getReadAdvanceCycles(model_.getSchedClassDesc(read.getSchedClass()),
                                            read.getDescriptor().UseIndex, source.getWriteResourceID());
        if (is_late && (!late.is_accumulator || stream_[source.getSourceIndex()].late->is_accumulator))
          advance = std::max(advance, late.cycles);
        wait_for_register(index, source.getSourceIndex(),
                          static_cast<int>(source.getWriteState()->getLatency()) - advance);
      }
    }
  }

  /// A store passes no earlier load or store.
  void keep_memory_order(unsigned index) {
    const mca::Instruction& form = *stream_[index].form;

    if (form.getMayStore()) {
      for (const unsigned earlier : accesses_since_store_) wait_for(index, earlier, 0);
      accesses_since_store_.clear();
    }
    if (form.isMemOp()) accesses_since_store_.push_back(index);
  }

  void wait_for_register(unsigned index, unsigned writer, int delay) {
    ++stream_[writer].register_users;
    wait_for(index, writer, std::max(delay, 0));
  }

  void wait_for(unsigned index, unsigned earlier, int delay) {
    InFlight& waiter = stream_[index];
    if (stream_[earlier].issued_in == never) {
      stream_[earlier].waiters.push_back({index, delay});
      ++waiter.unissued_inputs;
    } else {
      waiter.ready_in = std::max(waiter.ready_in, stream_[earlier].issued_in + delay);
    }
  }

  const llvm::MCSubtargetInfo& processor_;
  const llvm::MCSchedModel& model_;
  mca::RegisterFile registers_;
  mca::ResourceManager ports_;
  const Queues capacity_;
  Queues free_;
  SteadyState state_;
  std::vector<InFlight> stream_;
  std::vector<unsigned> register_counts_;  ///< the register file wants a place for them
  std::vector<mca::WriteState> writes_;
  std::vector<unsigned> writer_of_;  ///< parallel to `writes_`
  std::map<const mca::InstrDesc*, int> blocked_in_;
  std::vector<unsigned> woken_;  ///< all their inputs have issued; by priority
  std::size_t next_tried_ = 0;
  std::vector<unsigned> accesses_since_store_;  ///< with that store
  unsigned dispatched_ = 0;
  unsigned retired_ = 0;
  int slots_ = 0;
  int cycle_ = 0;
};

}  // namespace

double simulate_out_of_order(const llvm::MCSubtargetInfo& processor, const llvm::MCRegisterInfo& registers,
                             LoweredBody body, llvm::ArrayRef<LateInputs> late_inputs) {
  return Core(processor, registers, body, late_inputs).run();
}

}  // namespace headroom
