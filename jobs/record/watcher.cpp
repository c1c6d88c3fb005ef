#include "jobs/record/watcher.hpp"

#include <algorithm>
#include <csignal>
#include <ranges>

#include "jobs/record/sampling_pace.hpp"

namespace headroom::jobs {
namespace {

using probe::MessageKind;

constexpr std::uint64_t millisecond_ns = 1'000'000;

bool begins_image(const ProbeMessage& message) { return message.header.kind <= MessageKind::fork; }

probe::Origin origin_of(const ProbeMessage& message) {
  return {message.header.pid, message.header.tid, message.header.time_ns};
}

}  // namespace

Watcher::Watcher(pid_t program, ProbeMemory* memory, probe::SampleWriter* samples,
                 std::uint64_t first_scan_ns)
    : program_(program),
      memory_(memory),
      samples_(samples),
      first_scan_ns_(first_scan_ns),
      counters_(program),
      thread_([this] {
        try {
          watch();
        } catch (const std::exception&) {
          failure_ = std::current_exception();
        }
        if (memory_) memory_->control().is_unattended = true;
      }) {}

Watcher::~Watcher() { stop(); }

void Watcher::stop() {
  is_stopping_ = true;
  wakeup().wake();
  if (thread_.joinable()) thread_.join();
}

void Watcher::watch() {
  for (std::uint64_t next_scan_ns = start_ns_ + first_scan_ns_, next_round_ns = 0;;) {
    const std::uint32_t wakeups = wakeup().value;
    const bool is_last = is_stopping_;
    if (memory_) serve_probe();
    if (is_last) return;
    // A thread that ends unnoticed has then been seen for nine tenths of the run, or all but a second.
    const std::uint64_t time_ns = probe::now_ns();
    const std::uint64_t tenth_ns = std::max((time_ns - start_ns_) / 10, first_scan_ns_);
    if (time_ns >= next_scan_ns) {
      processes_ = counters_.scan(program_);
      if (blocked_) blocked_->survey();
      if (samples_) samples_->flush();
      next_scan_ns = time_ns + std::min(tenth_ns, 1000 * millisecond_ns);
    }
    if (time_ns >= next_round_ns) {
      gauge_.scan(processes_, memory_ ? memory_->resident_bytes() : 0);
      next_round_ns = time_ns + std::min(tenth_ns / 2, 250 * millisecond_ns);
    }
    const std::uint64_t wake_ns = std::min(next_round_ns, blocked_ ? blocked_->follow_up() : UINT64_MAX);
    wakeup().wait_while(wakeups, static_cast<long>(wake_ns - std::min(wake_ns, probe::now_ns())));
  }
}

void Watcher::serve_probe() {
  answer_requests();
  const std::vector<ProbeMessage> messages = memory_->take_messages();
  // An image that an exec has replaced stays until its last messages are handled.
  for (const ProbeMessage& message : messages) {
    if (begins_image(message)) begin_image(message);
  }
  for (const ProbeMessage& message : messages) handle(message);
  memory_->control().shortest_interval_ns = sums_.shortest_interval_ns();
  free_ended_images();
  if (samples_) set_sample_period();
}

void Watcher::set_sample_period() {
  memory_->control().do_ticks_miss_short_threads = late_starts_.are_common();
  memory_->control().sample_period_ns =
      samples_->is_full()
          ? 0
          : sample_period_ns(first_period_ns_, probe::now_ns() - start_ns_, samples_->bytes_per_sample());
}

/// Only reads, since threads of the program are waiting.
void Watcher::answer_requests() {
  for (probe::Channel& channel : memory_->used_channels()) {
    const std::uint32_t requests = channel.scan_requests;
    if (requests == channel.served_scans.value) continue;
    counters_.scan(static_cast<pid_t>(channel.pid));
    if (blocked_) blocked_->note_open_waits(channel.image);
    channel.served_scans.wake(requests);
  }
}

void Watcher::begin_image(const ProbeMessage& message) {
  probe::Origin origin = origin_of(message);
  auto start = message.front<probe::ProcessStart>();
  start.name.back() = '\0';
  const bool is_program = std::cmp_equal(origin.pid, program_);
  // The probe starts only when the loader has done its work.
  if (is_program && !std::exchange(has_seen_program_, true)) origin.time_ns = start_ns_;
  const bool is_fork = message.header.kind == MessageKind::fork;
  if (is_fork) {
    origin.time_ns = start.fork_ns;
    code_.inherit(message.header.image, start.parent_image);
  }
  const auto is_running = [&](const auto& entry) {
    return entry.second.pid == origin.pid && !entry.second.threads.empty();
  };
  const bool is_known = is_program || (!is_fork && std::ranges::any_of(live_images_, is_running));
  live_images_[message.header.image] = {origin.pid, origin.time_ns, {origin.tid}};
  sums_.add_image(message.header.image, origin.pid);
  // Perf events tell of processes sooner, and a second exec would undo the mappings that they have told.
  if (!samples_ || !has_timers_) return;
  if (!is_known) samples_->add_start(origin, start.parent_pid);
  if (!is_fork) samples_->add_exec(origin, start.name.data());
}

void Watcher::end_image(std::uint32_t image, std::uint64_t time_ns) {
  Image& ended = live_images_.at(image);
  if (blocked_) blocked_->end_image(image, time_ns);
  for (const std::uint32_t tid : std::exchange(ended.threads, {})) {
    if (samples_) samples_->add_exit({ended.pid, tid, time_ns});
  }
}

void Watcher::free_ended_images() {
  std::set<std::uint32_t> newer_pids;
  for (auto next = live_images_.end(); next != live_images_.begin();) {
    auto& [number, image] = *--next;
    const bool is_replaced = !newer_pids.insert(image.pid).second;
    if (!is_replaced && (::kill(static_cast<pid_t>(image.pid), 0) == 0 || errno != ESRCH)) continue;
    if (is_replaced) image.threads.erase(image.pid);
    end_image(number, probe::now_ns());
    for (probe::Channel& channel : memory_->used_channels()) {
      std::uint32_t owner = number;
      if (channel.image == owner) channel.blocked.tid = 0;
      channel.image.compare_exchange_strong(owner, 0);
    }
    next = live_images_.erase(next);
  }
}

void Watcher::add_mapping(const ProbeMessage& message) {
  const auto image = live_images_.find(message.header.image);
  if (image == live_images_.end()) return;
  const auto body = message.front<probe::MappingBody>();
  const CodeMapping mapping = code_.add(image->first, body, std::string(message.after<probe::MappingBody>()));
  const probe::Origin origin{image->second.pid, image->second.pid,
                             std::max(body.since_ns, image->second.start_ns + 1)};
  if (samples_)
    samples_->add_mapping(origin, mapping.begin, mapping.end, mapping.file_offset,
                          code_.files()[mapping.file]);
}

void Watcher::handle(const ProbeMessage& message) {
  const probe::MessageHeader& header = message.header;
  const auto image = live_images_.find(header.image);
  const bool is_live = image != live_images_.end();
  switch (header.kind) {
    case MessageKind::thread_start:
      if (is_live) image->second.threads.insert(header.tid);
      if (samples_) samples_->add_start(origin_of(message), header.pid);
      return;
    case MessageKind::thread_end:
      late_starts_.note(message.after<std::uint64_t>());
      counters_.note({.pid = header.pid,
                      .tid = header.tid,
                      .until_ns = header.time_ns,
                      .waits = message.front<std::uint64_t>()},
                     message.after<std::uint64_t>());
      if (is_live && image->second.threads.erase(header.tid) > 0 && samples_)
        samples_->add_exit(origin_of(message));
      return;
    case MessageKind::exit:
      if (is_live) end_image(header.image, header.time_ns);
      return;
    case MessageKind::mapping:
      return add_mapping(message);
    case MessageKind::sample:
      return add_sample(message);
    case MessageKind::call:
      return sums_.add_calls(message.front<probe::CallBody>(),
                             code_.callers(header.image, message.after<probe::CallBody>()));
    case MessageKind::eviction:
      return sums_.add_tally(message.front<probe::Tally>());
    case MessageKind::file_path:
      return sums_.files().add_path(message.front<std::uint64_t>(), message.after<std::uint64_t>());
    case MessageKind::file_tally:
      return sums_.files().add_tally(message.front<probe::FileTally>());
    default:
      return sums_.add_mark(message);
  }
}

void Watcher::add_sample(const ProbeMessage& message) {
  if (!samples_) return;
  const auto sample = message.front<probe::SampleBody>();
  const std::string_view registers(reinterpret_cast<const char*>(&sample.registers), sizeof sample.registers);
  const std::string_view spills = message.after<probe::SampleBody>().substr(0, sample.spill_bytes);
  const std::string_view chain = message.after<probe::SampleBody>().substr(spills.size());
  code_.note_sample(message.header.image, chain);
  samples_->add_sample(origin_of(message), sample.state, sample.period_ns, chain, registers, spills);
}

probe::ProbeFile Watcher::finish(MpiRecorder* mpi) {
  const std::uint64_t end_ns = probe::now_ns();
  stop();
  if (failure_) std::rethrow_exception(failure_);
  if (!memory_) return {.threads = counters_.latest(), .memory = gauge_.finish(end_ns, 0)};
  ResidentMemory resident = gauge_.finish(
      end_ns, memory_->resident_bytes() / std::max<std::size_t>(memory_->used_channels().size(), 1));
  for (const auto& [number, image] : live_images_) end_image(number, end_ns);
  for (const probe::Channel& channel : memory_->used_channels()) {
    for (const probe::Tally& tally : channel.tallies) sums_.add_tally(tally);
    for (const probe::FileTally& tally : channel.files.by_name) sums_.files().add_tally(tally);
    sums_.files().add_tally({.use = channel.files.unsent});
    for (const probe::Addend& addend : channel.addends | std::views::take(channel.addend_count))
      sums_.add_tally({addend.key, Durations::of_one(addend.duration_ns)});
  }
  const probe::Control& control = memory_->control();
  if (samples_) samples_->add_lost(control.lost_samples);
  probe::MpiSums mpi_sums = mpi->finish(std::bind_front(&ProbeSums::index_of_call, &sums_));
  probe::ProbeFile file = sums_.finish(end_ns);
  file.mpi = std::move(mpi_sums);
  file.threads = counters_.latest();
  file.unseen_threads = control.unseen_threads;
  file.lost_sums = control.lost_sums;
  file.memory = std::move(resident);
  file.counts_all_files =
      file.probed_processes > 0 && file.unseen_threads == 0 && !control.has_unseen_streams;
  return file;
}

}  // namespace headroom::jobs
