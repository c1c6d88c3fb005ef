#include "jobs/record/collection.hpp"

#include "analysis/base/error.hpp"
#include "io/file/pending_file.hpp"
#include "jobs/record/passive_waiting.hpp"
#include "jobs/record/sampling_pace.hpp"
#include "jobs/record/sampling_plan.hpp"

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

}  // namespace

void check_recording_is_possible(std::int64_t frequency_hz) {
  check_frequency(frequency_hz);
  if (!refusal_of([] { ProbeMemory(); }).empty()) check_sampling_is_possible(frequency_hz);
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

std::string Collection::try_perf(const fs::path& output) {
  if (request_.sampler == SamplerChoice::timers) return "--sampler timers was given";
  if (memory_ && request_.sampler == SamplerChoice::any) return "the timers are the default";
  const std::string refusal = refusal_of([&] {
    check_sampling_is_possible(request_.frequency_hz);
    perf_.emplace(
        SamplerSettings{.process = program_,
                        .output = output,
                        .frequency_hz = request_.frequency_hz,
                        .ranks_on_node = launch_.ranks_on_node,
                        .records_switches = request_.command_is_running || !ThreadCounters::are_offered(),
                        .needs_stacks = false,
                        .data_limit_mb = request_.data_limit_mb});
  });
  if (!refusal.empty()) throw InputError("{}", refusal);
  return refusal;
}

void Collection::use_timers(const fs::path& output) {
  constexpr std::int64_t second_ns = 1'000'000'000;
  probe::Control& control = memory_->control();
  control.sample_period_ns = static_cast<std::uint64_t>(second_ns / request_.frequency_hz);
  control.timers = safe_timer_clock();
  timer_samples_.emplace(output,
                         probe::SampleFormat{control.sample_period_ns, probe::register_mask,
                                             static_cast<std::uint64_t>(request_.data_limit_mb) * 1'000'000});
}

void Collection::attach(pid_t held_program) {
  program_ = held_program;
  PendingFile data(recording::data_path(request_.folder, launch_.rank));
  // Stack samples are copies of the program's memory.
  fs::permissions(data.temporary_path(), fs::perms::owner_read | fs::perms::owner_write);
  // perf does not say why it cannot write.
  data.append("\n");
  fs::resize_file(data.temporary_path(), 0);
  why_no_perf_ = try_perf(fs::absolute(data.temporary_path()));
  if (!perf_) use_timers(data.temporary_path());
  claim_folder(request_.folder, launch_);
  if (!data.commit_if_new()) throw_folder_in_use(request_.folder, launch_);

  if (perf_ && !perf_->records_stacks())
    warn_once(
        "warning: too little locked memory for call stacks, so callers will be unknown. Raise 'ulimit -l'");
  if (!memory_ && request_.uses_probe) {
    warn_once(
        fmt::format("warning: OpenMP regions, waits and tasks will not be timed, as the probe cannot be "
                    "used: {}",
                    why_no_probe_));
  }
}

void Collection::describe(recording::SideFile& side_file) const {
  side_file.summary["sampler"] = perf_ ? "perf" : "CPU timers";
  if (const std::string version = perf_ ? perf_version() : ""; !version.empty())
    side_file.summary["perf_version"] = version;
}

void Collection::start() {
  watcher_.emplace(program_, memory_ ? &*memory_ : nullptr, timer_samples_ ? &*timer_samples_ : nullptr);
}

std::vector<MappedFile> Collection::stop() {
  const std::string failure = perf_ ? perf_->stop() : "";
  const probe::ProbeFile file = watcher_ ? watcher_->finish() : probe::ProbeFile();
  if (watcher_) probe::write_probe_file(recording::probe_file_path(request_.folder, launch_.rank), file);
  if (!failure.empty()) throw InputError("perf failed on rank {} with {}", launch_.rank, failure);
  if (!perf_ && file.probed_processes == 0) {
    warn_once(
        "warning: there are no samples: the timers need a program that is linked dynamically, is not "
        "setuid, and keeps LD_PRELOAD");
  }
  if (perf_ && request_.sampler == SamplerChoice::any && has_switched_often(file.threads)) {
    warn_once(
        "note: the threads blocked so often that perf may have slowed them by over 3%; '--sampler timers' "
        "would not");
  }
  return file.files;
}

}  // namespace headroom::jobs
