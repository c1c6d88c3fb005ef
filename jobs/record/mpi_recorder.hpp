#pragma once

#include <atomic>
#include <exception>
#include <filesystem>
#include <fstream>
#include <thread>

#include "jobs/record/mpi_process.hpp"
#include "jobs/record/probe_memory.hpp"

namespace headroom::jobs {

/// A thread that empties the probe's queues of MPI calls. The program waits when one is full, so this is not
/// left to the watcher, which reads files. Unasked, it wakes once a second.
class MpiRecorder {
 public:
  /// Gives the index in the probe's file of the call before a return address.
  using Locator = std::function<std::uint32_t(std::uint32_t image, std::uint64_t return_address)>;

  /// Made before the program starts. The file is made only if the program uses MPI.
  MpiRecorder(ProbeMemory& memory, std::filesystem::path events_path, bool keeps_all_events);
  ~MpiRecorder();

  /// When the program has ended. Throws what the thread has met.
  probe::MpiSums finish(const Locator& locate);
  /// After finish(); empty if the events were written.
  const std::string& write_error() const { return write_error_; }

 private:
  /// Where we are in a channel's queue, and whose records come next.
  struct Reader {
    probe::MpiQueue* queue = nullptr;
    std::uint64_t position = 0;
    std::uint64_t end = 0;
    probe::MpiRecord thread{};
    MpiProcess* process = nullptr;
    std::uint32_t thread_number = 0;

    std::uint32_t image() const { return static_cast<std::uint32_t>(thread.size()); }
    const probe::MpiRecord& next() const { return queue->records[position % queue->records.size()]; }
    /// Of the next record's call, if it has not begun.
    std::uint64_t leave() const { return next().kind() == probe::MpiRecordKind::call ? next().leave() : 0; }
  };

  void stop();
  void serve();
  void drain();
  void read(Reader& reader, std::uint64_t latest_leave);
  void introduce(Reader& reader, const probe::MpiRecord& record);
  void join_process(Reader& reader);
  void write(std::string_view chunk);

  ProbeMemory& memory_;
  std::filesystem::path events_path_;
  std::ofstream events_file_;
  std::string write_error_;
  MpiProcess::Settings settings_;
  TickConverter clock_;
  std::vector<Reader> readers_;
  std::map<std::uint32_t, MpiProcess> process_of_image_;
  std::uint32_t logs_ = 0;
  std::atomic<bool> is_stopping_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace headroom::jobs
