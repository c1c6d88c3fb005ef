#include "jobs/record/event_log.hpp"

#include <fmt/core.h>

#include <sstream>

#include "analysis/base/text.hpp"
#include "io/file/paths.hpp"
#include "io/perf/byte_cursor.hpp"
#include "jobs/record/archive.hpp"
#include "jobs/system/text.hpp"

namespace headroom::jobs {

probe::Origin origin_of(const KernelRecord& record) {
  const std::string_view body = record.body;
  perf::ByteCursor cursor(body.substr(record.header.type == PERF_RECORD_SAMPLE ? 8 : body.size() - 16));
  return {cursor.u32(), cursor.u32(), cursor.u64()};
}

void EventLog::add_process(const probe::Origin& origin) {
  spaces_[origin.pid] = {};
  writer_.add_exec({origin.pid, origin.pid, origin.time_ns},
                   text_of(fmt::format("/proc/{}/comm", origin.pid)));
  add_mappings({origin.pid, origin.pid, origin.time_ns + 1});
}

void EventLog::add_mappings(const probe::Origin& origin) {
  for (const std::string& line : split(text_of(fmt::format("/proc/{}/maps", origin.pid)), '\n')) {
    std::istringstream words(line);
    Mapping mapping;
    char dash = 0;
    std::string permissions, device;
    words >> std::hex >> mapping.begin >> dash >> mapping.end >> permissions;
    if (!contains(permissions, "x")) continue;
    words >> mapping.file_offset >> device >> std::dec >> mapping.inode >> std::ws;
    std::getline(words, mapping.path);
    map(origin, std::move(mapping));
  }
}

void EventLog::add_exec(const probe::Origin& origin, std::string_view comm_body) {
  spaces_[origin.pid] = {};
  writer_.add_exec(origin, perf::ByteCursor(comm_body.substr(8)).text());
}

void EventLog::add_mapping(const probe::Origin& origin, std::string_view mmap2_body) {
  perf::ByteCursor cursor(mmap2_body.substr(8));
  Mapping mapping{.begin = cursor.u64()};
  mapping.end = mapping.begin + cursor.u64();
  mapping.file_offset = cursor.u64();
  cursor.u64();  // the device
  mapping.inode = cursor.u64();
  cursor.bytes(16);  // the inode's generation, the protection and the flags
  mapping.path = cursor.text();
  if (knows(origin.pid)) map(origin, std::move(mapping));
}

void EventLog::map(const probe::Origin& origin, Mapping mapping) {
  const std::size_t path_bytes = without_deleted_mark(mapping.path).size();
  const bool is_replaced = path_bytes < mapping.path.size();
  mapping.path.resize(path_bytes);
  if (mapping.path.empty()) mapping.path = "//anon";
  const std::pair key(mapping.path, mapping.inode);
  if (!files_.contains(key))
    files_.try_emplace(key,
                       MappedFile{mapping.path, is_replaced ? "" : build_id_of(mapping.path).value_or("")});
  CodeFile& code = files_.at(key);
  if (spaces_[origin.pid].map(mapping.begin, mapping.end, mapping.file_offset, code))
    writer_.add_mapping(origin, mapping.begin, mapping.end, mapping.file_offset, code.file());
}

void EventLog::add_sample(const probe::Origin& origin, std::string_view body, std::uint64_t period_ns) {
  if (!knows(origin.pid)) add_process({origin.pid, origin.pid, origin.time_ns - 2});
  perf::ByteCursor cursor(body);
  probe::Registers registers{};
  registers[probe::pc_register] = cursor.u64();
  cursor.bytes(16);  // the origin
  std::string_view register_bytes;
  std::string_view stack;
  // A 32-bit program's stack is not unwound.
  if (!cursor.rest().empty() && cursor.u64() == PERF_SAMPLE_REGS_ABI_64) {
    register_bytes = cursor.bytes(sizeof registers);
    register_bytes.copy(reinterpret_cast<char*>(registers.data()), sizeof registers);
    stack = cursor.bytes(cursor.u64());
    if (!stack.empty()) stack = stack.substr(0, cursor.u64());
  }
  const std::vector<std::uint64_t> chain = spaces_[origin.pid].unwind(registers, stack);
  const bool has_spills = !stack.empty() && stack_samples_++ % unwind::samples_for_each_with_spills == 0;
  const auto spills = has_spills ? spaces_[origin.pid].find_spills(registers, stack) : unwind::Spills();
  writer_.add_sample(origin, SampledState::user, period_ns,
                     {reinterpret_cast<const char*>(chain.data()), chain.size() * sizeof chain[0]},
                     register_bytes, spills.bytes());
}

std::vector<MappedFile> EventLog::sampled_files() const {
  std::vector<MappedFile> sampled;
  for (const auto& [key, code] : files_) {
    if (code.is_sampled()) sampled.push_back(code.file());
  }
  return sampled;
}

}  // namespace headroom::jobs
