#include "io/probe/sample_writer.hpp"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zstd.h>

#include <array>
#include <chrono>
#include <cstring>
#include <map>

#include "analysis/base/error.hpp"
#include "io/perf/record_stream.hpp"

namespace headroom::probe {
namespace {

using U16 = std::uint16_t;
using U32 = std::uint32_t;
using U64 = std::uint64_t;

constexpr U64 stacks_id = 1;
constexpr U64 timer_id = 2;
constexpr U64 header_bytes = 104;
constexpr U64 attribute_bytes = PERF_ATTR_SIZE_VER5;
constexpr U64 attributes_offset = header_bytes + 2 * sizeof(U64);
constexpr U64 attribute_entry_bytes = attribute_bytes + 2 * sizeof(U64);
constexpr U64 data_offset = attributes_offset + 2 * attribute_entry_bytes;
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
  return fields(origin.pid, origin.tid, origin.time_ns, stacks_id);
}

std::string attribute_of(U64 id, const SampleFormat& format) {
  perf_event_attr event{};
  event.type = PERF_TYPE_SOFTWARE;
  event.size = attribute_bytes;
  event.config = PERF_COUNT_SW_CPU_CLOCK;
  event.sample_period = id == stacks_id ? format.stack_period_ns : format.period_ns;
  event.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                      PERF_SAMPLE_PERIOD | PERF_SAMPLE_REGS_USER;
  event.exclude_kernel = event.exclude_hv = event.sample_id_all = event.use_clockid = 1;
  event.clockid = CLOCK_MONOTONIC;
  event.sample_regs_user = format.register_mask;
  if (id == stacks_id) {
    event.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER;
    event.mmap = event.mmap2 = event.comm = event.comm_exec = event.task = event.exclude_callchain_user = 1;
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

}  // namespace

SampleWriter::SampleWriter(const std::filesystem::path& path, const SampleFormat& format)
    : path_(path),
      format_(format),
      file_(path, std::ios::binary),
      compressor_(ZSTD_createCCtx(), &ZSTD_freeCCtx),
      clock_feature_(fields(U32{1}, U32{CLOCK_MONOTONIC}, nanoseconds(std::chrono::system_clock::now()),
                            nanoseconds(std::chrono::steady_clock::now()))) {
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, compression_level);
  write(header(0) + fields(stacks_id, timer_id));
  for (const U64 id : {stacks_id, timer_id})
    write(attribute_of(id, format) + fields(header_bytes + (id - 1) * sizeof id, sizeof id));
}

std::string SampleWriter::header(U64 feature_bits) const {
  return "PERFILE2" + fields(header_bytes, attribute_entry_bytes, attributes_offset,
                             2 * attribute_entry_bytes, data_offset, data_bytes_, std::array<U64, 2>{},
                             std::array<U64, 4>{feature_bits});
}

void SampleWriter::write(std::string_view bytes) {
  if (!(file_ << bytes << std::flush))
    throw InputError("cannot write {}: {}", path_.string(), std::strerror(errno));
}

void SampleWriter::add_record(U32 type, U16 misc, const std::string& body) {
  const std::size_t size = sizeof(perf_event_header) + body.size();
  if (pending_.size() + size > chunk_bytes) flush();
  pending_ += fields(type, misc, static_cast<U16>(size));
  pending_ += body;
}

void SampleWriter::flush() {
  if (pending_.empty()) return;
  std::string packed(ZSTD_compressBound(pending_.size()), '\0');
  ZSTD_inBuffer input{pending_.data(), pending_.size(), 0};
  ZSTD_outBuffer output{packed.data(), packed.size(), 0};
  if (ZSTD_compressStream2(compressor_.get(), &output, &input, ZSTD_e_flush) != 0)
    throw InputError("cannot compress the samples for {}", path_.string());
  pending_.clear();
  packed.resize(output.pos);
  const std::size_t size = sizeof(perf_event_header) + packed.size();
  write(fields(U32{perf::compressed_record}, U16{0}, static_cast<U16>(size)) + packed);
  data_bytes_ += size;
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
  add_record(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER | (file.build_id.empty() ? 0 : has_build_id),
             fields(origin.pid, origin.tid, begin, end - begin, file_offset) + build_id_field(file.build_id) +
                 fields(U32{PROT_READ | PROT_EXEC}, U32{MAP_PRIVATE}) + padded(file.path) +
                 ending_of(origin));
}

void SampleWriter::add_sample(const Origin& origin, U64 pc, U64 period_ns, std::string_view registers) {
  add_record(
      PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
      fields(timer_id, pc, origin.pid, origin.tid, origin.time_ns, period_ns, U64{PERF_SAMPLE_REGS_ABI_64})
          .append(registers));
}

void SampleWriter::add_stack(const Origin& origin, U64 pc, U64 period_ns, std::string_view registers,
                             std::string_view stack) {
  constexpr U64 chain_length = 0;
  std::string body = fields(stacks_id, pc, origin.pid, origin.tid, origin.time_ns, period_ns, chain_length,
                            U64{PERF_SAMPLE_REGS_ABI_64});
  body.append(registers).append(fields(stack.size()));
  if (!stack.empty()) body.append(stack).append(fields(stack.size()));
  add_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, body);
}

void SampleWriter::add_lost(U64 samples) {
  if (samples > 0) add_record(PERF_RECORD_LOST_SAMPLES, 0, fields(samples) + ending_of({}));
}

void SampleWriter::finish() {
  add_record(perf::finished_round_record, 0, {});
  flush();
  utsname system{};
  ::uname(&system);
  const auto described = [&](U64 id, std::string_view name) {
    return attribute_of(id, format_) + fields(U32{1}) + counted(name) + fields(id);
  };
  constexpr U32 zstd = 1;
  constexpr U32 unpacking_bytes = 1 << 20;
  const std::map<unsigned, std::string> features{
      {3, counted(system.nodename)},
      {4, counted(system.release)},
      {6, counted(system.machine)},
      {7, fields(static_cast<U32>(::sysconf(_SC_NPROCESSORS_CONF)),
                 static_cast<U32>(::sysconf(_SC_NPROCESSORS_ONLN)))},
      {12, fields(U32{2}, U32{attribute_bytes}) + described(stacks_id, "stacks") +
               described(timer_id, timer_event_name)},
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
