#include "io/ovni/models.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <span>
#include <string_view>

#include "analysis/model/trace.hpp"
#include "io/ovni/folder.hpp"
#include "io/ovni/types.hpp"

namespace headroom::ovni {

/// A part of a runtime that threads enter and leave.
struct Subsystem {
  std::string_view codes;  ///< pairs of the event that enters it and the one that leaves, separated by blanks
  std::string_view label;
  Release since = before_first_release;
  Release until = std::numeric_limits<Release>::max();
};

/// A channel that shows the innermost subsystem. The subsystems of a release have consecutive values.
struct Stack {
  EventType type;
  std::uint8_t first_value;
  std::span<const Subsystem> subsystems;
};

std::span<const Stack> subsystem_stacks();

namespace {

constexpr Subsystem nosv_subsystems[]{
    {"VSh VSf", "Scheduler: Hungry"},
    {"VS[ VS] VSN VSn", "Scheduler: Serving"},
    {"VU[ VU]", "Scheduler: Submitting"},
    {"VMa VMA", "Memory: Allocating"},
    {"VMf VMF", "Memory: Freeing"},
    {"", "Task: Running", before_first_release, before_first_release},
    {"", "Task: In body", 0},
    {"VAr VAR", "API: Create", 3},
    {"VAd VAD", "API: Destroy", 3},
    {"VAs VAS", "API: Submit"},
    {"VAp VAP", "API: Pause"},
    {"VAy VAY", "API: Yield"},
    {"VAw VAW", "API: Waitfor"},
    {"VAc VAC", "API: Scheduling point"},
    {"VHa VHA", "Thread: Attached", before_first_release, 6},
    {"VAa VAA", "API: Attach", 7},
    {"VAe VAE", "API: Detach", 7},
    {"VAl VAL", "API: Mutex lock", 9},
    {"VAt VAT", "API: Mutex trylock", 9},
    {"VAu VAU", "API: Mutex unlock", 9},
    {"VAb VAB", "API: Barrier wait", 9},
    {"VAo VAO", "API: Cond wait", 11},
    {"VAg VAG", "API: Cond signal", 11},
    {"VAk VAK", "API: Cond broadcast", 11},
    {"VAj VAJ", "API: Join", 14},
    {"VAm VAM", "API: Join all", 14},
    {"VAi VAI", "API: Wait", 14},
    {"VAn VAN", "API: Wait all", 14},
    {"VHw VHW", "Thread: Worker"},
    {"VHd VHD", "Thread: Delegate"},
};

constexpr Subsystem nanos6_subsystems[]{
    {"", "Task: Running body"},
    {"", "Unknown subsystem"},
    {"6C[ 6C]", "Task: Creating"},
    {"6U[ 6U]", "Task: Submitting"},
    {"6F[ 6F]", "Task: Spawning function"},
    {"6O[ 6O]", "Task: Running task for"},
    {"6Sa 6SA", "Scheduler: Adding ready tasks"},
    {"6Sp 6SP", "Scheduler: Processing ready tasks"},
    {"6S[ 6S]", "Scheduler: Serving tasks"},
    {"6Dr 6DR", "Dependency: Registering"},
    {"6Du 6DU", "Dependency: Unregistering"},
    {"6Bw 6BW", "Blocking: Taskwait"},
    {"6Bf 6BF", "Blocking: Wait for deadline"},
    {"6Bb 6BB", "Blocking: Blocking current task"},
    {"6Bu 6BU", "Blocking: Unblocking remote task"},
    {"6Ma 6MA", "Memory: Allocating"},
    {"6Mf 6MF", "Memory: Freeing"},
    {"6Wt 6WT", "Worker: Handling task"},
    {"6W[ 6W]", "Worker: Looking for work"},
    {"6Ww 6WW", "Worker: Switching to another thread"},
    {"6Wm 6WM", "Worker: Migrating CPU"},
    {"6Ws 6WS", "Worker: Suspending thread"},
    {"6Wr 6WR", "Worker: Resuming another thread"},
    {"6Wg 6WG", "Worker: Sponge mode"},
};

constexpr Subsystem nanos6_thread_kinds[]{
    {"6Hl 6HL", "Leader"},
    {"6Hm 6HM", "Main"},
    {"6Hw 6HW", "Worker"},
    {"6He 6HE", "External"},
};

constexpr Subsystem openmp_subsystems[]{
    {"PBf PBF", "Barrier: Fork"},
    {"PBj PBJ", "Barrier: Join"},
    {"PBb PBB", "Barrier: Plain"},
    {"", "Barrier: Spin wait"},
    {"PBt PBT", "Barrier: Task"},
    {"PIa PIA", "Critical: Acquiring"},
    {"PIr PIR", "Critical: Releasing"},
    {"PI[ PI]", "Critical: Section"},
    {"PWd PWD", "Work-distribution: Distribute"},
    {"PWc PWC", "Work-distribution: Dynamic for chunk"},
    {"PWy PWY", "Work-distribution: Dynamic for initialization"},
    {"PWs PWS", "Work-distribution: Static for chunk"},
    {"PWe PWE", "Work-distribution: Section"},
    {"PWi PWI", "Work-distribution: Single"},
    {"PTa PTA", "Task: Allocation"},
    {"PTc PTC", "Task: Check deps"},
    {"PTd PTD", "Task: Duplicating"},
    {"PTr PTR", "Task: Releasing deps"},
    {"PT[ PT]", "Task: Running task"},
    {"PTi PTI", "Task: Running task if0"},
    {"PTs PTS", "Task: Scheduling"},
    {"PTg PTG", "Task: Taskgroup"},
    {"PTt PTT", "Task: Taskwait"},
    {"PTw PTW", "Task: Taskwait deps"},
    {"PTy PTY", "Task: Taskyield"},
    {"PA[ PA]", "Runtime: Attached"},
    {"PCf PCF", "Runtime: Fork call"},
    {"PCi PCI", "Runtime: Initialization"},
    {"PMi PMI", "Runtime: Internal microtask"},
    {"PMu PMU", "Runtime: User microtask"},
    {"PH[ PH]", "Runtime: Worker main loop"},
};

constexpr Subsystem nodes_subsystems[]{
    {"DR[ DR]", "Dependencies: Registering task accesses"},
    {"DU[ DU]", "Dependencies: Unregistering task accesses"},
    {"DW[ DW]", "If0: Waiting for an If0 task"},
    {"DI[ DI]", "If0: Executing an If0 task inline"},
    {"DT[ DT]", "Taskwait: Taskwait"},
    {"DC[ DC]", "Add Task: Creating a task"},
    {"DS[ DS]", "Add Task: Submitting a task"},
    {"DP[ DP]", "Spawn Function: Spawning a function"},
};

constexpr Subsystem tampi_subsystems[]{
    {"TCi TCI", "Communication: Issuing a non-blocking operation"},
    {"TGc TGC", "Global array: Checking pending requests"},
    {"TLi TLI", "Library code: Interface function"},
    {"TLp TLP", "Library code: Polling function"},
    {"TQa TQA", "Queue: Adding to a queue"},
    {"TQt TQT", "Queue: Transfering to global array"},
    {"TRc TRC", "Request: Processing a completed request"},
    {"TRt TRT", "Request: Testing a request"},
    {"TRa TRA", "Request: Testing all requests"},
    {"TRs TRS", "Request: Testing some requests"},
    {"TTc TTC", "Ticket: Creating a ticket"},
    {"TTw TTW", "Ticket: Waiting a ticket"},
};

constexpr Subsystem mpi_functions[]{
    {"MUi MUI", "MPI_Init"},
    {"MUt MUT", "MPI_Init_thread"},
    {"MUf MUF", "MPI_Finalize"},
    {"MW[ MW]", "MPI_Wait"},
    {"MWa MWA", "MPI_Waitall"},
    {"MWy MWY", "MPI_Waitany"},
    {"MWs MWS", "MPI_Waitsome"},
    {"MT[ MT]", "MPI_Test"},
    {"MTa MTA", "MPI_Testall"},
    {"MTy MTY", "MPI_Testany"},
    {"MTs MTS", "MPI_Testsome"},
    {"MR[ MR]", "MPI_Recv"},
    {"MS[ MS]", "MPI_Send"},
    {"MSb MSB", "MPI_Bsend"},
    {"MSr MSR", "MPI_Rsend"},
    {"MSs MSS", "MPI_Ssend"},
    {"MRs MRS", "MPI_Sendrecv"},
    {"MRo MRO", "MPI_Sendrecv_replace"},
    {"Mr[ Mr]", "MPI_Irecv"},
    {"Ms[ Ms]", "MPI_Isend"},
    {"Msb MsB", "MPI_Ibsend"},
    {"Msr MsR", "MPI_Irsend"},
    {"Mss MsS", "MPI_Issend"},
    {"Mrs MrS", "MPI_Isendrecv"},
    {"Mro MrO", "MPI_Isendrecv_replace"},
    {"MAg MAG", "MPI_Allgather"},
    {"MAr MAR", "MPI_Allreduce"},
    {"MAa MAA", "MPI_Alltoall"},
    {"MCb MCB", "MPI_Barrier"},
    {"MDb MDB", "MPI_Bcast"},
    {"MDg MDG", "MPI_Gather"},
    {"ME[ ME]", "MPI_Reduce"},
    {"MEs MES", "MPI_Reduce_scatter"},
    {"MEb MEB", "MPI_Reduce_scatter_block"},
    {"MDs MDS", "MPI_Scatter"},
    {"MCs MCS", "MPI_Scan"},
    {"MCe MCE", "MPI_Exscan"},
    {"Mag MaG", "MPI_Iallgather"},
    {"Mar MaR", "MPI_Iallreduce"},
    {"Maa MaA", "MPI_Ialltoall"},
    {"Mcb McB", "MPI_Ibarrier"},
    {"Mdb MdB", "MPI_Ibcast"},
    {"Mdg MdG", "MPI_Igather"},
    {"Me[ Me]", "MPI_Ireduce"},
    {"Mes MeS", "MPI_Ireduce_scatter"},
    {"Meb MeB", "MPI_Ireduce_scatter_block"},
    {"Mds MdS", "MPI_Iscatter"},
    {"Mcs McS", "MPI_Iscan"},
    {"Mce McE", "MPI_Iexscan"},
};

constexpr Subsystem kernel_states[]{
    {"KCO KCI", "Context switch: Out of the CPU"},
};

constexpr Stack all_stacks[]{
    {type::nosv_subsystem, 6, nosv_subsystems},    {type::nanos6_subsystem, 1, nanos6_subsystems},
    {type::nanos6_thread, 1, nanos6_thread_kinds}, {type::openmp_subsystem, 1, openmp_subsystems},
    {type::nodes_subsystem, 1, nodes_subsystems},  {type::tampi_subsystem, 1, tampi_subsystems},
    {type::mpi_function, 1, mpi_functions},        {type::context_switch, 3, kernel_states},
};

using enum Shown;
constexpr Channel all_channels[]{
    {type::pid, 'O', "PID", while_active},
    {type::tid, 'O', "TID", while_active},
    {type::running_threads, 'O', "Number of RUNNING threads", on_cpus_only},
    {type::thread_state, 'O', "Thread: thread state", always, true},
    {type::thread_cpu, 'O', "Thread: CPU affinity", always, true},
    {type::flush, 'O', "Flushing ovni buffer", always},
    {type::nosv_task, 'V', "nOS-V task ID", while_running},
    {type::nosv_task_type, 'V', "nOS-V task type", while_running},
    {type::nosv_app, 'V', "nOS-V task AppID", while_running},
    {type::nosv_subsystem, 'V', "nOS-V subsystem", while_active},
    {type::nosv_rank, 'V', "nOS-V task MPI rank", while_running},
    {type::nosv_body, 'V', "nOS-V task body ID", while_running},
    {type::nosv_idle, 'V', "nOS-V idle state", while_running},
    {type::tampi_subsystem, 'T', "TAMPI subsystem", while_active},
    {type::mpi_function, 'M', "MPI function", while_running},
    {type::nodes_subsystem, 'D', "NODES subsystem", while_active},
    {type::nanos6_task, '6', "Nanos6 task ID", while_running},
    {type::nanos6_task_type, '6', "Nanos6 task type", while_running},
    {type::nanos6_subsystem, '6', "Nanos6 subsystem", while_active},
    {type::nanos6_rank, '6', "Nanos6 task MPI rank", while_running},
    {type::nanos6_thread, '6', "Nanos6 thread type", always},
    {type::nanos6_idle, '6', "Nanos6 idle state", while_running},
    {type::context_switch, 'K', "Kernel context switch", always},
    {type::openmp_subsystem, 'P', "OpenMP subsystem", while_active},
    {type::openmp_label, 'P', "OpenMP label", while_active},
    {type::openmp_task, 'P', "OpenMP task ID", while_active},
};

struct EventRule {
  std::string_view codes;  ///< separated by blanks
  Rule rule;
};

constexpr Rule change_to(ThreadState state) {
  return {Action::change_state, 0, static_cast<std::uint8_t>(state)};
}

constexpr std::uint8_t nosv = 0, nanos6 = 1, openmp = 2;

/// The events that are not a push or pop of a subsystem.
constexpr EventRule event_rules[]{
    {"OHx", {Action::start_thread}},
    {"OHr", change_to(ThreadState::running)},
    {"OHp", change_to(ThreadState::paused)},
    {"OHe", change_to(ThreadState::dead)},
    {"OHc", change_to(ThreadState::cooling)},
    {"OHw", change_to(ThreadState::warming)},
    {"OAs", {Action::move_self}},
    {"OAr", {Action::move_other}},
    {"OF[", {Action::set, type::flush, 1}},
    {"OF]", {Action::set, type::flush, 0}},
    {"OM=", {Action::set_mark}},
    {"OM[", {Action::push_mark}},
    {"OM]", {Action::pop_mark}},
    {"OU[", {Action::open_late_region}},
    {"OU]", {Action::close_late_region}},
    {"OHC OB. OCn", {Action::ignore}},

    {"VYc", {Action::define_type, 0, nosv}},
    {"VTc VTC", {Action::define_task, 0, nosv}},
    {"VTx", {Action::start_task, 0, nosv}},
    {"VTe", {Action::end_task, 0, nosv}},
    {"VTp", {Action::pause_task, 0, nosv}},
    {"VTr", {Action::resume_task, 0, nosv}},
    {"VPp", {Action::set, type::nosv_idle, progressing}},
    {"VPr", {Action::set, type::nosv_idle, resting}},
    {"VPa", {Action::set, type::nosv_idle, absorbing_noise}},
    {"VWC", {Action::set_counters}},
    {"VSr VSs VS@ VHa VHA", {Action::ignore}},

    {"6Yc", {Action::define_type, 0, nanos6}},
    {"6Tc", {Action::define_task, 0, nanos6}},
    {"6Tx", {Action::start_task, 0, nanos6}},
    {"6Te", {Action::end_task, 0, nanos6}},
    {"6Tp", {Action::pause_task, 0, nanos6}},
    {"6Tr", {Action::resume_task, 0, nanos6}},
    {"6Pp", {Action::set, type::nanos6_idle, progressing}},
    {"6Pr", {Action::set, type::nanos6_idle, resting}},
    {"6Pa", {Action::set, type::nanos6_idle, absorbing_noise}},
    {"6Sr 6Ss 6S@ 6W* 6t[ 6t] 6TC", {Action::ignore}},

    {"POc", {Action::define_type, 0, openmp}},
    {"PPc", {Action::define_task, 0, openmp}},
    {"PPx", {Action::push_task, 0, openmp}},
    {"PPe", {Action::pop_task, 0, openmp}},
    {"PQx", {Action::push_worksharing, 0, openmp}},
    {"PQe", {Action::pop_worksharing, 0, openmp}},
    {"PBs PBS", {Action::ignore}},
};

/// One round of Bob Jenkins's lookup2.
void mix_words(std::array<std::uint32_t, 3>& words) {
  constexpr std::array shifts{13, 8, 13, 12, 16, 5, 3, 10, 15};
  for (std::size_t step = 0; step < shifts.size(); ++step) {
    const std::uint32_t y = words[(step + 1) % 3];
    const std::uint32_t z = words[(step + 2) % 3];
    std::uint32_t& x = words[step % 3];
    x = (x - y - z) ^ (step % 3 == 1 ? z << shifts[step] : z >> shifts[step]);
  }
}

}  // namespace

std::span<const Stack> subsystem_stacks() { return all_stacks; }

std::span<const Channel> model_channels() { return all_channels; }

Rules::Rules(Release release) : rules_((known_models.size() + 1) * letters * letters) {
  for (std::uint8_t page = 0; const Model& model : known_models) {
    // These two letters then stood for models that were dropped.
    const bool had_other_meaning =
        release == before_first_release && (model.letter == 'M' || model.letter == 'T');
    if (!had_other_meaning) page_of_model_[static_cast<unsigned char>(model.letter)] = ++page;
  }
  for (const auto& [codes, rule] : event_rules) {
    for (std::size_t at = 0; at < codes.size(); at += 4) rules_[index_of(codes.substr(at))] = rule;
  }
  for (const Stack& stack : subsystem_stacks()) add_stack(stack, release);
  std::fill_n(rules_.begin(), letters * letters, Rule{});

  value_labels_[type::thread_state] = {{0, "Unknown"}, {1, "Running"}, {2, "Paused"},
                                       {3, "Dead"},    {4, "Cooling"}, {5, "Warming"}};
  value_labels_[type::flush] = {{1, "Flushing"}};
  value_labels_[type::nosv_idle] = value_labels_[type::nanos6_idle] = {
      {progressing, "Progressing"}, {resting, "Resting"}, {absorbing_noise, "Absorbing noise"}};
}

/// Subsystems that came after `release` are numbered last: a runtime may be newer than its libovni.
void Rules::add_stack(const Stack& stack, Release release) {
  std::vector<Subsystem> subsystems;
  std::ranges::copy_if(stack.subsystems, std::back_inserter(subsystems),
                       [&](const Subsystem& subsystem) { return release <= subsystem.until; });
  std::ranges::stable_partition(subsystems,
                                [&](const Subsystem& subsystem) { return subsystem.since <= release; });
  const auto type = static_cast<std::uint8_t>(stack.type);
  for (std::uint8_t value = stack.first_value; const Subsystem& subsystem : subsystems) {
    for (std::size_t at = 0; at < subsystem.codes.size(); at += 8) {
      rules_[index_of(subsystem.codes.substr(at))] = {Action::push, type, value};
      rules_[index_of(subsystem.codes.substr(at + 4))] = {Action::pop, type, value};
    }
    value_labels_[type][value++] = subsystem.label;
  }
}

std::int64_t task_type_value(std::string_view label) {
  constexpr std::size_t block_bytes = 12;
  std::array<std::uint32_t, 3> state{0x9e3779b9, 0x9e3779b9, 0xfeedbeef};
  for (std::size_t at = 0; at <= label.size(); at += block_bytes) {
    const std::size_t count = std::min(block_bytes, label.size() - at);
    std::array<std::uint32_t, 3> block{};
    if (count > 0) std::memcpy(block.data(), &label[at], count);
    if (count < block_bytes) block[2] = (block[2] << 8) + static_cast<std::uint32_t>(label.size());
    for (std::size_t word = 0; word < 3; ++word) state[word] += block[word];
    mix_words(state);
  }
  // ovni keeps the values below 1000 for itself.
  const std::int64_t value = (state[2] + 666) & 0x7fffffff;
  return value < 1000 ? value + 1000 : value;
}

}  // namespace headroom::ovni
