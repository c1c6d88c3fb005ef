#include "io/ovni/models.hpp"

#include <algorithm>
#include <cstring>

#include "io/ovni/subsystems.hpp"

namespace headroom::ovni {
namespace {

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
