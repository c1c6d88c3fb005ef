#include "jobs/record/mpi_recorder.hpp"

#include <algorithm>
#include <cstring>

namespace headroom::jobs {

MpiRecorder::MpiRecorder(ProbeMemory& memory, std::filesystem::path events_path, bool keeps_all_events)
    : memory_(memory),
      events_path_(std::move(events_path)),
      settings_{keeps_all_events, probe::clock_ns(CLOCK_REALTIME) - probe::now_ns(),
                [this](std::string_view chunk) { write(chunk); }},
      clock_(memory.control().tick_length),
      thread_([this] {
        try {
          serve();
        } catch (const std::exception&) {
          failure_ = std::current_exception();
          memory_.control().has_lost_mpi_calls = true;
        }
      }) {}

MpiRecorder::~MpiRecorder() { stop(); }

void MpiRecorder::stop() {
  is_stopping_ = true;
  memory_.control().mpi_wakeup.wake();
  if (thread_.joinable()) thread_.join();
}

void MpiRecorder::serve() {
  probe::Futex& wakeup = memory_.control().mpi_wakeup;
  for (;;) {
    const std::uint32_t wakeups = wakeup.value;
    const bool is_last = is_stopping_;
    drain();
    if (is_last) return;
    wakeup.wait_while(wakeups, 1'000'000'000);
  }
}

/// Takes the calls that ended before now, in that order. A thread publishes a call before it returns, so any
/// call that one of these depends on, such as the one that made its request, is among them or was taken
/// before.
void MpiRecorder::drain() {
  const std::uint64_t now = clock_.advance();
  const std::span<probe::Channel> channels = memory_.used_channels();
  readers_.resize(std::max(readers_.size(), channels.size()));
  std::vector<Reader*> busy;
  for (std::size_t index = 0; index < channels.size(); ++index) {
    Reader& reader = readers_[index];
    reader.queue = &channels[index].mpi;
    reader.end = reader.queue->written.load(std::memory_order_acquire);
    if (reader.end - reader.position > reader.queue->records.size()) {
      memory_.control().has_lost_mpi_calls = true;
    } else if (reader.position != reader.end) {
      busy.push_back(&reader);
    }
  }
  const auto is_later = [](const Reader* first, const Reader* second) {
    return first->leave() > second->leave();
  };
  std::ranges::make_heap(busy, is_later);
  while (!busy.empty()) {
    std::ranges::pop_heap(busy, is_later);
    Reader& reader = *busy.back();
    const std::uint64_t before = reader.position;
    read(reader, busy.size() > 1 ? std::min(busy.front()->leave(), now) : now);
    if (reader.position != before && reader.position != reader.end) {
      std::ranges::push_heap(busy, is_later);
      continue;
    }
    busy.pop_back();
    reader.queue->read = reader.position;
    if (reader.queue->is_awaited.exchange(false)) reader.queue->room.wake();
  }
}

void MpiRecorder::read(Reader& reader, std::uint64_t latest_leave) {
  if (reader.next().introduces()) {
    introduce(reader, reader.next());
    ++reader.position;
    return;
  }
  if (reader.leave() > latest_leave) return;
  if (!reader.process) join_process(reader);
  const std::span<const probe::MpiRecord> records = reader.queue->records;
  const std::size_t first = reader.position % records.size();
  const auto rest = records.subspan(first, std::min(reader.end - reader.position, records.size() - first));
  reader.position +=
      reader.process ? reader.process->add(reader.thread_number, rest, clock_, latest_leave) : 1;
}

void MpiRecorder::introduce(Reader& reader, const probe::MpiRecord& record) {
  if (record.kind() == probe::MpiRecordKind::world) {
    process_of_image_.try_emplace(reader.image(), static_cast<std::uint32_t>(reader.thread.rank()), record,
                                  settings_);
  } else {
    reader.thread = record;
    reader.process = nullptr;
  }
}

/// With the thread's first call, by when the process has told of its world.
void MpiRecorder::join_process(Reader& reader) {
  const auto process = process_of_image_.find(reader.image());
  if (process == process_of_image_.end()) return;
  reader.process = &process->second;
  reader.thread_number = reader.process->add_thread(static_cast<std::uint32_t>(reader.thread.tag()), logs_++);
}

void MpiRecorder::write(std::string_view chunk) {
  if (!write_error_.empty()) return;
  if (!events_file_.is_open()) {
    events_file_.open(events_path_, std::ios::binary);
    events_file_ << probe::mpi_log_magic;
  }
  if (!(events_file_ << chunk << std::flush)) write_error_ = std::strerror(errno);
}

probe::MpiSums MpiRecorder::finish(const Locator& locate) {
  stop();
  if (failure_) std::rethrow_exception(failure_);
  probe::MpiSums sums{.has_unknown_library = memory_.control().has_unknown_mpi,
                      .has_lost_calls = memory_.control().has_lost_mpi_calls};
  for (auto& [image, process] : process_of_image_)
    sums.processes.push_back(process.finish(std::bind_front(locate, image)));
  sums.has_events = events_file_.is_open() && write_error_.empty();
  if (std::error_code ignored; !write_error_.empty()) std::filesystem::remove(events_path_, ignored);
  return sums;
}

}  // namespace headroom::jobs
