#include "io/probe/sample_writer.hpp"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>
#ifndef HEADROOM_WITHOUT_ZSTD
#include <zstd.h>
#endif

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <map>
#include <utility>

#include "analysis/base/error.hpp"
#include "analysis/model/spills.hpp"
#include "io/perf/record_stream.hpp"
#include "io/probe/sample_events.hpp"
#include "io/recording/jit_dump.hpp"

namespace headroom::probe {
namespace {

using U16 = std::uint16_t;
using U32 = std::uint32_t;
using U64 = std::uint64_t;

/// An event's id is one more than its state's number.
constexpr U64 event_count = sample_event_names.size();
constexpr U64 user_id = 1;
constexpr U64 header_bytes = 104;
constexpr U64 attribute_bytes = PERF_ATTR_SIZE_VER5;
constexpr U64 attributes_offset = header_bytes + event_count * sizeof(U64);
constexpr U64 attribute_entry_bytes = attribute_bytes + 2 * sizeof(U64);
constexpr U64 data_offset = attributes_offset + event_count * attribute_entry_bytes;
/// Compressed, this still fits the 16-bit size of a record.
constexpr std::size_t chunk_bytes = 60'000;
constexpr int compression_level = 6;

std::string fields(const auto&... values) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  return bytes;
}

std::string padded(std::string_view text) { return std::string(text).append(8 - text.size() % 8, '\0'); }

std::string counted(std::string_view text) {
  return fields(static_cast<U32>(padded(text).size())) + padded(text);
}

std::string ending_of(const Origin& origin) {
  return fields(origin.pid, origin.tid, origin.time_ns, user_id);
}

std::string attribute_of(U64 id, const SampleFormat& format) {
  perf_event_attr event{};
  event.type = PERF_TYPE_SOFTWARE;
  event.size = attribute_bytes;
  event.config = PERF_COUNT_SW_CPU_CLOCK;
  event.sample_period = format.period_ns;
  event.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                      PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
  // Even a sample of kernel mode has only addresses of user mode.
  event.exclude_kernel = event.exclude_hv = event.sample_id_all = event.use_clockid = 1;
  event.clockid = CLOCK_MONOTONIC;
  if (id == user_id) {
    // The spills are raw data, since perf would try to unwind a copy of the stack.
    event.sample_type |= PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER;
    event.sample_regs_user = format.register_mask;
    event.mmap = event.mmap2 = event.comm = event.comm_exec = event.task = 1;
  }
  return fields(event).substr(0, attribute_bytes);
}

/// 20 bytes after their count and 3 spare ones.
std::string build_id_field(const std::string& hex) {
  std::string field(24, '\0');
  const std::size_t length = std::min<std::size_t>(hex.size() / 2, 20);
  field[0] = static_cast<char>(length);
  for (std::size_t index = 0; index < length; ++index)
    field[4 + index] = static_cast<char>(std::stoi(hex.substr(2 * index, 2), nullptr, 16));
  return field;
}

U64 nanoseconds(auto time) {
  return static_cast<U64>(std::chrono::nanoseconds(time.time_since_epoch()).count());
}

/// MPI calls of different ranks are compared through this offset, so it is the quickest of several readings.
std::string clock_feature() {
  U64 shortest_ns = UINT64_MAX;
  std::string feature;
  for (int attempt = 0; attempt < 8; ++attempt) {
    const U64 before_ns = nanoseconds(std::chrono::steady_clock::now());
    const U64 wall_ns = nanoseconds(std::chrono::system_clock::now());
    const U64 taken_ns = nanoseconds(std::chrono::steady_clock::now()) - before_ns;
    if (taken_ns >= shortest_ns) continue;
    shortest_ns = taken_ns;
    feature = fields(U32{1}, U32{CLOCK_MONOTONIC}, wall_ns, before_ns + taken_ns / 2);
  }
  return feature;
}

}  // namespace

SampleWriter::SampleWriter(const std::filesystem::path& path, const SampleFormat& format)
    : path_(path), format_(format), file_(path, std::ios::binary), clock_feature_(clock_feature()) {
  std::string ids, attributes, names;
  for (U64 id = 1; id <= event_count; ++id) {
    attributes += attribute_of(id, format) + fields(header_bytes + ids.size(), sizeof id);
    ids += fields(id);
    // A file that is never finished has no other list of the names.
    constexpr U64 name_update = 2;
    const std::string body = fields(name_update, id) + padded(sample_event_names[id - 1]);
    names += fields(U32{perf::event_update_record}, U16{0},
                    static_cast<U16>(sizeof(perf_event_header) + body.size())) +
             body;
  }
  write(header(0) + ids + attributes + names);
  data_bytes_ = names.size();
}

std::string SampleWriter::header(U64 feature_bits) const {
  return "PERFILE2" + fields(header_bytes, attribute_entry_bytes, attributes_offset,
                             event_count * attribute_entry_bytes, data_offset, data_bytes_,
                             std::array<U64, 2>{}, std::array<U64, 4>{feature_bits});
}

void SampleWriter::write(std::string_view bytes) {
  if (!(file_ << bytes << std::flush))
    throw InputError("cannot write {}: {}", path_.string(), std::strerror(errno));
}

void SampleWriter::add_record(U32 type, U16 misc, const std::string& body) {
  const std::size_t size = sizeof(perf_event_header) + body.size();
  const std::scoped_lock lock(mutex_);
  if (pending_.size() + size > chunk_bytes) flush();
  is_full_ = format_.limit_bytes != 0 && data_bytes_ >= format_.limit_bytes;
  if (is_full_) return;
  record_bytes_ += size;
  pending_ += fields(type, misc, static_cast<U16>(size));
  pending_ += body;
}

void SampleWriter::flush() {
  const std::scoped_lock lock(mutex_);
  if (pending_.empty()) return;
#ifndef HEADROOM_WITHOUT_ZSTD
  if (!compressor_) {
    compressor_.reset(ZSTD_createCCtx(), &ZSTD_freeCCtx);
    ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, compression_level);
    // Clearing the default tables would take each rank milliseconds, just as the others start.
    for (const auto table : {ZSTD_c_hashLog, ZSTD_c_chainLog})
      ZSTD_CCtx_setParameter(compressor_.get(), table, 16);
  }
  std::string packed(ZSTD_compressBound(pending_.size()), '\0');
  ZSTD_inBuffer input{pending_.data(), pending_.size(), 0};
  ZSTD_outBuffer output{packed.data(), packed.size(), 0};
  if (ZSTD_compressStream2(compressor_.get(), &output, &input, ZSTD_e_flush) != 0)
    throw InputError("cannot compress the samples for {}", path_.string());
  packed.resize(output.pos);
  const std::size_t size = sizeof(perf_event_header) + packed.size();
  pending_ = fields(U32{perf::compressed_record}, U16{0}, static_cast<U16>(size)) + packed;
#endif
  const std::string records = std::exchange(pending_, {});
  write(records);
  data_bytes_ += records.size();
}

void SampleWriter::add_exec(const Origin& origin, std::string_view name) {
  add_record(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC,
             fields(origin.pid, origin.tid) + padded(name) + ending_of(origin));
}

void SampleWriter::add_start(const Origin& origin, U32 parent_pid) {
  add_record(PERF_RECORD_FORK, 0,
             fields(origin.pid, parent_pid, origin.tid, parent_pid, origin.time_ns) + ending_of(origin));
}

void SampleWriter::add_exit(const Origin& origin) {
  add_record(PERF_RECORD_EXIT, 0,
             fields(origin.pid, origin.pid, origin.tid, origin.pid, origin.time_ns) + ending_of(origin));
}

void SampleWriter::add_mapping(const Origin& origin, U64 begin, U64 end, U64 file_offset,
                               const MappedFile& file) {
  constexpr U16 has_build_id = 1U << 14;
  const std::scoped_lock lock(mutex_);
  if (recording::is_jit_dump_path(file.path)) jit_dumps_[origin.pid].insert(file.path);
  add_record(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER | (file.build_id.empty() ? 0 : has_build_id),
             fields(origin.pid, origin.tid, begin, end - begin, file_offset) + build_id_field(file.build_id) +
                 fields(U32{PROT_READ | PROT_EXEC}, U32{MAP_PRIVATE}) + padded(file.path) +
                 ending_of(origin));
}

void SampleWriter::add_sample(const Origin& origin, SampledState state, U64 period_ns, std::string_view chain,
                              std::string_view registers, std::string_view spills) {
  constexpr std::size_t most_addresses = 1024;
  const U64 addresses = std::min(chain.size() / sizeof(U64), most_addresses);
  const U64 id = static_cast<U64>(state) + 1;
  if (addresses == 0 || id > event_count) return;
  std::string body = fields(id).append(chain.substr(0, sizeof(U64)));
  body += fields(origin.pid, origin.tid, origin.time_ns, period_ns, addresses + 1, U64{PERF_CONTEXT_USER});
  body += chain.substr(0, addresses * sizeof(U64));
  if (id == user_id) {
    spills = spills.substr(0, std::min<std::size_t>(spills.size(), used_stack_bytes) / 8 * 8);
    constexpr U32 padding = 0;
    body.append(fields(static_cast<U32>(spills.size() + sizeof padding))).append(spills) += fields(padding);
    body.append(fields(U64{registers.empty() ? PERF_SAMPLE_REGS_ABI_NONE : PERF_SAMPLE_REGS_ABI_64}))
        .append(registers);
  }
  const std::scoped_lock lock(mutex_);
  add_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, body);
  ++samples_;
  sample_bytes_ += body.size();
  sampled_processes_.insert(origin.pid);
}

void SampleWriter::add_lost(U64 samples) {
  if (samples > 0) add_record(PERF_RECORD_LOST_SAMPLES, 0, fields(samples) + ending_of({}));
}

bool SampleWriter::is_full() const {
  const std::scoped_lock lock(mutex_);
  return is_full_;
}

double SampleWriter::bytes_per_sample() const {
  const std::scoped_lock lock(mutex_);
  if (samples_ == 0) return 0;
  const double share = static_cast<double>(sample_bytes_) / static_cast<double>(record_bytes_);
  return share * static_cast<double>(data_bytes_) / static_cast<double>(samples_);
}

std::set<U32> SampleWriter::sampled_processes() const {
  const std::scoped_lock lock(mutex_);
  return sampled_processes_;
}

std::map<U32, std::set<std::string>> SampleWriter::jit_dumps() const {
  const std::scoped_lock lock(mutex_);
  return jit_dumps_;
}

void SampleWriter::finish() {
  const std::scoped_lock lock(mutex_);
  add_record(perf::finished_round_record, 0, {});
  flush();
  utsname system{};
  ::uname(&system);
  std::string events = fields(U32{event_count}, U32{attribute_bytes});
  for (U64 id = 1; id <= event_count; ++id)
    events += attribute_of(id, format_) + fields(U32{1}) + counted(sample_event_names[id - 1]) + fields(id);
  constexpr U32 zstd = 1;
  constexpr U32 unpacking_bytes = 1 << 20;
  const std::map<unsigned, std::string> features{
      {3, counted(system.nodename)},
      {4, counted(system.release)},
      {6, counted(system.machine)},
      {7, fields(static_cast<U32>(::sysconf(_SC_NPROCESSORS_CONF)),
                 static_cast<U32>(::sysconf(_SC_NPROCESSORS_ONLN)))},
      {12, events},
      {27, fields(U32{0}, zstd, U32{compression_level}, U32{1}, unpacking_bytes)},
      {29, clock_feature_}};
  U64 bits = 0;
  std::string table;
  std::string contents;
  for (const auto& [bit, content] : features) {
    bits |= U64{1} << bit;
    table += fields(data_offset + data_bytes_ + 2 * sizeof(U64) * features.size() + contents.size(),
                    content.size());
    contents += content;
  }
  write(table + contents);
  file_.seekp(0);
  write(header(bits));
}

}  // namespace headroom::probe
