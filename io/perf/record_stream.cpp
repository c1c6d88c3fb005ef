#include "io/perf/record_stream.hpp"

#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "io/file/input_file.hpp"
#include "io/perf/byte_cursor.hpp"

namespace headroom::perf {
namespace {

using Visit = std::function<void(const Record&)>;

constexpr std::size_t record_header_bytes = 8;
/// Larger than any record, and small enough to stay in the second-level cache.
constexpr std::size_t buffer_bytes = 256 << 10;

/// The record at the front of `bytes`, if all of it is there. Inlined, since a call would cost as much as the
/// rest of a pass over small samples.
[[gnu::always_inline]] inline std::optional<Record> first_record(std::string_view bytes) {
  if (bytes.size() < record_header_bytes) return std::nullopt;
  ByteCursor cursor(bytes);
  Record record{.type = cursor.u32(), .misc = cursor.u16()};
  const std::size_t size = cursor.u16();
  constexpr std::uint32_t highest_type = 255;
  if (size < record_header_bytes || record.type == 0 || record.type > highest_type)
    throw Damage("these bytes are not a record");
  if (size > bytes.size()) return std::nullopt;
  record.body = cursor.bytes(size - record_header_bytes);
  return record;
}

/// Two kinds of record are followed by a payload that their size leaves out.
std::uint64_t payload_bytes(const Record& record) {
  if (record.type == tracing_data_record) return ByteCursor(record.body).u32();
  return record.type == aux_trace_record ? ByteCursor(record.body).u64() : 0;
}

/// All compressed records of a section form one zstd stream, and an inner record may span two of them.
class Unpacker {
 public:
  void feed(const Record& record, const Visit& visit) {
    ByteCursor cursor(record.body);
    const std::string_view packed =
        record.type == compressed2_record ? cursor.bytes(cursor.u64()) : record.body;
    ZSTD_inBuffer input{packed.data(), packed.size(), 0};
    packed_bytes_ += packed.size();
    for (bool was_full = false; was_full || input.pos < input.size;) {
      ZSTD_outBuffer output{buffer_.data(), buffer_.size(), filled_};
      if (const std::size_t result = ZSTD_decompressStream(stream_.get(), &output, &input);
          ZSTD_isError(result))
        throw Damage(fmt::format("zstd reports '{}'", ZSTD_getErrorName(result)));
      was_full = output.pos == output.size;

      std::string_view rest(buffer_.data(), output.pos);
      while (const std::optional<Record> inner = first_record(rest)) {
        visit(*inner);
        ++records_;
        rest.remove_prefix(record_header_bytes + inner->body.size());
      }
      std::memmove(buffer_.data(), rest.data(), rest.size());
      filled_ = rest.size();
      check_ratio();
    }
  }

 private:
  /// Time goes by records, not bytes. A real one takes a byte or more, for its time stamp.
  void check_ratio() const {
    constexpr std::uint64_t free_records = 10'000'000;
    constexpr std::uint64_t records_per_byte = 100;
    if (records_ > free_records + records_per_byte * packed_bytes_)
      throw Damage(
          fmt::format("it unpacks to more than {} records for each byte, the limit", records_per_byte));
  }

  std::unique_ptr<ZSTD_DStream, decltype(&ZSTD_freeDStream)> stream_{ZSTD_createDStream(), &ZSTD_freeDStream};
  std::vector<char> buffer_ = std::vector<char>(buffer_bytes);
  std::size_t filled_ = 0;
  std::uint64_t packed_bytes_ = 0;
  std::uint64_t records_ = 0;
};

}  // namespace

std::string for_each_record(const RecordSection& section, const Visit& visit) {
  const auto file = section.opened ? section.opened : std::make_shared<const InputFile>(section.file);
  std::vector<char> buffer(std::min<std::uint64_t>(buffer_bytes, section.end - section.begin));
  std::optional<Unpacker> unpacker;
  std::uint64_t offset = section.begin;
  try {
    while (offset < section.end) {
      const std::uint64_t wanted = std::min<std::uint64_t>(buffer.size(), section.end - offset);
      std::string_view rest(buffer.data(), file->read_into(offset, {buffer.data(), wanted}));
      if (!first_record(rest)) throw Damage("the last record is cut off");
      while (const std::optional<Record> record = first_record(rest)) {
        if (record->type == compressed_record || record->type == compressed2_record) {
          (unpacker ? *unpacker : unpacker.emplace()).feed(*record, visit);
        } else {
          visit(*record);
        }
        const std::uint64_t size =
            record_header_bytes + record->body.size() + std::min(payload_bytes(*record), section.end);
        offset += size;
        rest.remove_prefix(std::min<std::uint64_t>(size, rest.size()));
      }
    }
  } catch (const Damage& damage) {
    return fmt::format("{} at byte {} of {}: {}", section.file.string(), offset, section.end, damage.what());
  }
  return {};
}

}  // namespace headroom::perf
