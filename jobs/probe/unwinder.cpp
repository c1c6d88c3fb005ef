#include "jobs/probe/unwinder.hpp"

#include <sys/prctl.h>

#include "io/unwind/frame_table.hpp"
#include "io/unwind/stack_walk.hpp"
#include "jobs/probe/code_map.hpp"
#include "jobs/probe/interpose.hpp"
#include "jobs/probe/published.hpp"

extern "C" void* __libc_stack_end;

namespace headroom::probe {
namespace {

using unwind::RuleSource;

struct CachedRules {
  std::uint64_t key = 0;
  std::uint64_t fingerprint = 0;
  bool is_found = false;
  unwind::Rules rules;
};
constexpr int rule_cache_bits = 12;
constinit std::array<Published<CachedRules>, 1 << rule_cache_bits> rule_cache{};

/// Where the first function on a stack of makecontext returns to.
constinit std::uint64_t coroutine_end = 0;
constinit std::uint8_t vector_granules = 0;

/// The process as one walk sees it.
class OwnSpace {
 public:
  ProcessMemory code;
  ProcessMemory stack;

  void open(const Writer& writer) {
    writer_ = &writer;
    code.open(this_thread.tid);
    stack.open(this_thread.tid);
    found_regions_ = 0;
    cached_.key = 0;
  }

  bool is_code(std::uint64_t address) { return region_at(address) != nullptr; }

  bool find_rules(RuleSource source, const unwind::Frame& frame, unwind::Rules& rules) {
    const CodeRegion* region = region_at(frame.instruction());
    if (source == RuleSource::table && (!region || region->frame_index == 0)) return false;
    // Generated code may change at any time.
    if (!region || region->header == 0)
      return unwind::EpilogueReader::find_rules(code, frame.machine, frame.pc, rules);
    const std::uint64_t key = source == RuleSource::table ? frame.instruction() : ~frame.pc;
    Published<CachedRules>& slot = rule_cache[key * 0x9e37'79b9'7f4a'7c15 >> (64 - rule_cache_bits)];
    if (cached_.key != key &&
        (!slot.load(cached_) || cached_.key != key || cached_.fingerprint != region->fingerprint)) {
      cached_.key = key;
      cached_.fingerprint = region->fingerprint;
      cached_.is_found =
          source == RuleSource::table
              ? interpreter_.find_rules(code, unwind::find_frame_entry(code, region->frame_index, key), key,
                                        cached_.rules)
              : unwind::EpilogueReader::find_rules(code, frame.machine, frame.pc, cached_.rules);
      slot.store(cached_);
    }
    rules = cached_.rules;
    return cached_.is_found;
  }

  /// The loader calls the libraries' constructors from the very end of the stack.
  static bool is_outermost(const unwind::Frame& frame) {
    return frame.pc == coroutine_end ||
           frame.stack_pointer() - reinterpret_cast<std::uint64_t>(__libc_stack_end) + 8 <= 16;
  }

  static bool is_hidden(std::uint64_t address) {
    return address >= reinterpret_cast<std::uint64_t>(&__ehdr_start) &&
           address < reinterpret_cast<std::uint64_t>(&etext);
  }

 private:
  const CodeRegion* region_at(std::uint64_t address) {
    for (std::size_t index = 0; index < std::min(found_regions_, regions_.size()); ++index) {
      if (regions_[index].contains(address)) return &regions_[index];
    }
    CodeRegion found;
    if (!find_code(*writer_, code, address, found)) return nullptr;
    return &(regions_[found_regions_++ % regions_.size()] = found);
  }

  const Writer* writer_;
  std::array<CodeRegion, 16> regions_;
  std::size_t found_regions_;
  CachedRules cached_;
  unwind::RuleInterpreter interpreter_;
};

/// Channel::unwinding.
struct Unwinding {
  OwnSpace space;
  unwind::StackWalk stack;
};
static_assert(sizeof(Unwinding) <= sizeof Channel::unwinding);

Unwinding& own_unwinding() { return *reinterpret_cast<Unwinding*>(this_thread.channel->unwinding.data()); }

unwind::Frame& begin_walk(const Writer& writer) {
  own_unwinding().space.open(writer);
  return own_unwinding().stack.frame = {.vector_granules = vector_granules};
}

void begin_interrupted_walk(const Writer& writer, const ucontext_t& context) {
  unwind::Frame& frame = begin_walk(writer);
#if defined(__x86_64__)
  constexpr std::array order{REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
                             REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  for (std::size_t number = 0; number < order.size(); ++number)
    frame.registers[number] = static_cast<std::uint64_t>(context.uc_mcontext.gregs[order[number]]);
  frame.pc = frame.registers[order.size() - 1];
#else
  std::ranges::copy(context.uc_mcontext.regs, frame.registers.begin());
  frame.registers.back() = context.uc_mcontext.sp;
  frame.pc = context.uc_mcontext.pc;
#endif
}

}  // namespace

void prepare_unwinding() {
  static constinit ucontext_t context{};
  std::array<std::uint64_t, 16> stack{};
  context.uc_stack = {.ss_sp = stack.data(), .ss_size = sizeof stack};
  ::makecontext(&context, prepare_unwinding, 0);
#if defined(__x86_64__)
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a register's value
  coroutine_end = *reinterpret_cast<const std::uint64_t*>(context.uc_mcontext.gregs[REG_RSP]);
#else
  coroutine_end = context.uc_mcontext.regs[30];
  constexpr int get_vector_length = 51;
  vector_granules = static_cast<std::uint8_t>((std::max(::prctl(get_vector_length), 0) & 0xffff) / 8);
#endif
  context.uc_stack = {};
}

[[gnu::noinline]] Chain own_chain(const Writer& writer, const void* callee) {
  unwind::Frame& frame = begin_walk(writer);
  // The stack pointer, and the registers that a call keeps.
#if defined(__x86_64__)
  asm volatile(
      "mov %%rbx, 24(%1); mov %%rbp, 48(%1); mov %%rsp, 56(%1); mov %%r12, 96(%1); mov %%r13, 104(%1);"
      "mov %%r14, 112(%1); mov %%r15, 120(%1); lea (%%rip), %0"
      : "=a"(frame.pc)
      : "D"(frame.registers.data())
      : "memory");
#else
  asm volatile(
      "stp x19, x20, [%1, 152]; stp x21, x22, [%1, 168]; stp x23, x24, [%1, 184]; stp x25, x26, [%1, 200];"
      "stp x27, x28, [%1, 216]; stp x29, x30, [%1, 232]; mov %0, sp; str %0, [%1, 248]; adr %0, ."
      : "=&r"(frame.pc)
      : "r"(frame.registers.data())
      : "memory");
#endif
  auto& [space, stack] = own_unwinding();
  const std::span chain = stack.walk(space);
  chain[0] = reinterpret_cast<std::uint64_t>(callee);
  return chain.subspan(callee ? 0 : 1);
}

void find_spills(const Writer& writer, const ucontext_t& context, unwind::Spills& spills) {
  begin_interrupted_walk(writer, context);
  auto& [space, stack] = own_unwinding();
  unwind::SpillFinder(space.code, space.stack, stack.frame, spills).find();
}

Chain interrupted_chain(const Writer& writer, const ucontext_t& context) {
  begin_interrupted_walk(writer, context);
  auto& [space, stack] = own_unwinding();
  return stack.walk(space);
}

std::size_t walked_frames() { return own_unwinding().stack.frames(); }

std::span<const std::uint64_t> walked_stack_pointers() { return own_unwinding().stack.stack_pointers(); }

}  // namespace headroom::probe
