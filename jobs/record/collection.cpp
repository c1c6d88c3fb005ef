#include "jobs/record/collection.hpp"

#include <unistd.h>

#include <algorithm>
#include <iterator>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/file/pending_file.hpp"
#include "io/probe/sample_events.hpp"
#include "io/recording/elf_headers.hpp"
#include "io/text/number_ranges.hpp"
#include "jobs/record/sampling_pace.hpp"
#include "jobs/system/node.hpp"

namespace headroom::jobs {
namespace {

namespace fs = std::filesystem;

/// The message of the InputError that `work` throws; empty if it throws none.
std::string refusal_of(const std::function<void()>& work) {
  try {
    work();
    return {};
  } catch (const InputError& error) {
    return error.what();
  }
}

bool is_static_program(const std::string& name) {
  const auto elf = recording::ElfHeaders::at(find_program(name));
  return elf && elf->is_static();
}

/// What OpenMP is told, or else the rank's share of the CPUs.
std::int64_t expected_threads(const Launch& launch) {
  const std::int64_t cpus = std::min<std::int64_t>(std::ssize(cpus_of_list(affinity())),
                                                   ::sysconf(_SC_NPROCESSORS_ONLN) / launch.ranks_on_node);
  return std::max<std::int64_t>(leading_number(environment_value("OMP_NUM_THREADS")).value_or(cpus), 1);
}

/// Ranks that take turns on a CPU change more slowly, and their recorders take their time from the same CPU.
std::uint64_t first_scan_ns(const Launch& launch) {
  const long ranks_per_cpu = launch.ranks_on_node / ::sysconf(_SC_NPROCESSORS_ONLN);
  return 5'000'000 * static_cast<std::uint64_t>(std::clamp(ranks_per_cpu, 1L, 20L));
}

}  // namespace

void check_recording_is_possible(std::int64_t frequency_hz) {
  check_frequency(frequency_hz);
  if (!refusal_of([] { ProbeMemory(); }).empty()) check_perf_events_are_allowed();
}

Collection::Collection(const RecordRequest& request, const Launch& launch, Notify notify)
    : request_(request), launch_(launch), notify_(std::move(notify)) {
  check_frequency(request.frequency_hz);
  why_no_probe_ = request.uses_probe ? refusal_of([&] { memory_.emplace(); }) : "--no-probe was given";
  if (request.sampler == SamplerChoice::timers && !memory_)
    throw InputError("sampling with timers needs the probe, but {}", why_no_probe_);
}

std::map<std::string, std::string> Collection::environment() const {
  return memory_ ? memory_->environment() : std::map<std::string, std::string>();
}

void Collection::warn_once(std::string_view message) const {
  if (launch_.rank == 0) notify_(message);
}

void Collection::choose_samplers() {
  using Scope = EventSampler::Scope;
  const bool is_free = request_.sampler == SamplerChoice::any;
  // A static program that cannot be sampled may still start one that takes the probe.
  uses_timers_ =
      request_.sampler == SamplerChoice::timers ||
      (is_free && memory_ && (!is_static_program(request_.command.front()) || refusal_to_sample() != 0));
  if (uses_timers_) memory_->control().timers = safe_timer_clock();
  if (request_.sampler == SamplerChoice::timers) return;
  if (!uses_timers_) check_perf_events_are_allowed();
  const Scope scope = uses_timers_                  ? Scope::unprobed
                      : program_ == all_processes   ? Scope::whole_node
                      : request_.command_is_running ? Scope::running_process
                                                    : Scope::held_program;
  const BufferPlan buffers = plan_buffers(launch_.ranks_on_node, expected_threads(launch_),
                                          static_cast<std::size_t>(::getpagesize()));
  events_.emplace(
      EventSampler::Settings{scope, program_, request_.frequency_hz, buffers, first_scan_ns(launch_)},
      *samples_);
}

void Collection::attach(pid_t program) {
  program_ = program;
  raise_open_file_limit();  // only now, so that the program keeps its own
  PendingFile data(recording::data_path(request_.folder, launch_.rank));
  data.skip_flush();
  // Samples hold registers, and so some of the program's data.
  fs::permissions(data.temporary_path(), fs::perms::owner_read | fs::perms::owner_write);
  const auto period_ns = static_cast<std::uint64_t>(1'000'000'000 / request_.frequency_hz);
  const auto limit_mb = std::min<std::int64_t>(request_.data_limit_mb, std::int64_t{1} << 40);
  samples_.emplace(
      data.temporary_path(),
      probe::SampleFormat{period_ns, probe::register_mask, static_cast<std::uint64_t>(limit_mb) * 1'000'000});
  if (memory_) memory_->control().sample_period_ns = period_ns;
  choose_samplers();
  claim_folder(request_.folder, launch_);
  if (!data.commit_if_new()) throw_folder_in_use(request_.folder, launch_);
  if (request_.counts && !request_.command_is_running) counters_.emplace(program);

  if (uses_timers_ && memory_->control().timers == probe::TimerClock::user_time)
    warn_once(
        "note: this kernel's timers could cut system calls short, so time in the kernel gets no samples");
  if (!memory_ && request_.uses_probe) {
    warn_once(fmt::format(
        "warning: MPI calls, OpenMP regions, waits and tasks will not be timed, as the probe cannot be "
        "used: {}",
        why_no_probe_));
  }
}

void Collection::start() {
  if (memory_)
    mpi_.emplace(*memory_, recording::mpi_events_path(request_.folder, launch_.rank),
                 request_.keeps_all_mpi_events);
  watcher_.emplace(program_, memory_ ? &*memory_ : nullptr, &*samples_, first_scan_ns(launch_));
  if (events_) events_->start();
}

std::vector<MappedFile> Collection::stop() {
  EventSampler::Outcome sampled = events_ ? events_->finish() : EventSampler::Outcome();
  events_.reset();
  has_used_events_ = sampled.has_followed_any;
  probe::ProbeFile file = watcher_->finish(mpi_ ? &*mpi_ : nullptr);
  if (mpi_ && !mpi_->write_error().empty())
    notify_("warning: the MPI events cannot be written, so only their totals are kept: " +
            mpi_->write_error());
  if (file.mpi && file.mpi->has_unknown_library) {
    warn_once(
        "warning: the program's MPI is neither Open MPI nor of the MPICH family, so its calls were not "
        "recorded");
  }
  if (uses_timers_ && (has_used_events_ || !sampled.warnings.empty())) file.counts_all_files = false;
  samples_->finish();
  for (const std::string& warning : keep_perf_maps(request_.folder, *samples_, file_time_at_start_))
    warn_once("warning: " + warning);
  probe::write_probe_file(recording::probe_file_path(request_.folder, launch_.rank), file);
  for (const std::string& warning : sampled.warnings) warn_once("warning: " + warning);
  if (uses_timers_ && file.probed_processes == 0 && !has_used_events_ && sampled.warnings.empty()) {
    warn_once(
        "warning: there are no samples: the timers need a program that is linked dynamically, is not "
        "setuid, and keeps LD_PRELOAD");
  }
  std::vector<MappedFile> binaries = std::move(sampled.sampled_files);
  std::ranges::copy(watcher_->sampled_files(), std::back_inserter(binaries));
  std::ranges::copy(file.files, std::back_inserter(binaries));
  return binaries;
}

void Collection::describe(recording::SideFile& side_file) const {
  std::string& sampler = side_file.summary[probe::sampler_key];
  sampler = !uses_timers_                                               ? probe::perf_sampler
            : memory_->control().timers == probe::TimerClock::user_time ? probe::user_timer_sampler
                                                                        : probe::timer_sampler;
  if (uses_timers_ && has_used_events_) sampler += probe::and_perf_sampler;
  if (counters_) side_file.counts = counters_->read();
}

}  // namespace headroom::jobs
