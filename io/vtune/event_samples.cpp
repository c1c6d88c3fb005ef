#include "io/vtune/event_samples.hpp"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "analysis/base/error.hpp"
#include "io/file/input_file.hpp"
#include "io/file/privacy.hpp"
#include "io/vtune/bag.hpp"

namespace headroom::vtune {
namespace {

/// A record is packed and little-endian: its end time, the fields that container.metadata lists, and padding
/// to a multiple of 8 bytes.
class RecordLayout {
 public:
  RecordLayout(const std::filesystem::path& metadata, const pugi::xml_node& entry) : metadata_(metadata) {
    for (const auto& [group, width] :
         {std::pair("indexFields", 4U), {"int64Fields", 8U}, {"doubleFields", 8U}}) {
      for (const pugi::xml_node& field : entry.child(group).children("field"))
        offsets_[bag_value(field, "path")] = std::exchange(bytes_, bytes_ + width);
    }
  }

  std::size_t record_bytes() const { return (bytes_ + 7) / 8 * 8; }
  std::size_t offset_of(const std::string& field) const {
    if (offsets_.contains(field)) return offsets_.at(field);
    throw InputError("{} lists no field {}; export this result with 'vtune -report hotspots -format csv'",
                     metadata_.string(), field);
  }

 private:
  std::filesystem::path metadata_;
  std::map<std::string, std::size_t> offsets_;
  std::size_t bytes_ = sizeof(std::int64_t);
};

template <class Integer>
std::int64_t integer_at(std::string_view record, std::size_t offset) {
  Integer value = 0;
  std::memcpy(&value, record.data() + offset, std::min(sizeof value, record.size() - offset));
  return value;
}

void for_each_record(const std::filesystem::path& folder, std::uint64_t count, std::size_t record_bytes,
                     const std::function<void(std::string_view)>& take) {
  constexpr std::size_t records_at_once = 1 << 14;
  for (int part = 0; count > 0; ++part) {
    const std::filesystem::path path = folder / std::to_string(part);
    if (!exists(path))
      throw InputError("{} lacks its last {} samples; copy the result again", folder.string(), count);
    const InputFile file(path);
    privacy_of_inputs().add(path);
    for (std::uint64_t offset = 0; offset < file.size(); offset += records_at_once * record_bytes) {
      const std::string bytes = file.read(offset, records_at_once * record_bytes);
      for (std::size_t at = 0; at + record_bytes <= bytes.size() && count > 0; at += record_bytes, --count)
        take(std::string_view(bytes).substr(at, record_bytes));
    }
  }
}

void for_each_contained_sample(const sqlite::Database& database, const std::filesystem::path& metadata,
                               const std::function<void(const EventSample&)>& take) {
  const pugi::xml_document document = read_bag(metadata);
  const pugi::xml_node entry = document.child("bag").find_child_by_attribute("entry", "path", "end_tsc");
  const std::uint64_t count = std::strtoull(bag_value(entry, "size").c_str(), nullptr, 10);
  if (count == 0 || count == UINT64_MAX) return;
  std::unordered_map<std::int64_t, std::pair<std::int64_t, std::int64_t>> event_and_site_of_sample;
  database.for_each_row("SELECT rowid, event_type, callsite FROM dd_sample",
                        [&](const sqlite::ResultRow& row) {
                          event_and_site_of_sample[row.integer(0)] = {row.integer(1), row.integer(2)};
                        });

  const RecordLayout layout(metadata, entry);
  const std::size_t sample_at = layout.offset_of("dd_sample");
  const std::size_t event_at = layout.offset_of("attr.event_type");
  const std::size_t callsite_at = layout.offset_of("attr.callsite");
  const std::size_t thread_at = layout.offset_of("__bucket_idx.dd_thread");
  const std::size_t count_at = layout.offset_of("count");
  std::uint64_t strays = 0;
  for_each_record(
      metadata.parent_path() / "end_tsc", count, layout.record_bytes(), [&](std::string_view record) {
        const EventSample sample{
            integer_at<std::int32_t>(record, event_at), integer_at<std::int32_t>(record, callsite_at),
            integer_at<std::int32_t>(record, thread_at), integer_at<std::int64_t>(record, count_at),
            integer_at<std::int64_t>(record, 0)};
        const auto known = event_and_site_of_sample.find(integer_at<std::int32_t>(record, sample_at));
        if (known != event_and_site_of_sample.end() &&
            known->second == std::pair(sample.event, sample.callsite)) {
          take(sample);
        } else {
          ++strays;
        }
      });
  // Results of other kinds hold a few records that are no samples.
  constexpr std::uint64_t most_strays = 100;
  if (strays > most_strays && 100 * strays > count) {
    throw InputError(
        "{}: {} of {} samples do not fit the database; export this result with 'vtune -report "
        "hotspots -format csv'",
        metadata.parent_path().string(), strays, count);
  }
}

}  // namespace

void for_each_event_sample(const sqlite::Database& database,
                           const std::function<void(const EventSample&)>& take) {
  if (!database.has_table("pmu_data")) return;
  bool has_rows = false;
  database.for_each_row(
      "SELECT sample.event_type, sample.callsite, band.dd_thread, data.count, data.end_tsc FROM pmu_data "
      "data JOIN dd_sample sample ON sample.rowid = data.attr LEFT JOIN dd_band band ON band.rowid = "
      "data.__bucket_idx",
      [&](const sqlite::ResultRow& row) {
        has_rows = true;
        take({row.integer(0), row.integer(1), row.integer(2), row.integer(3, 0), row.integer(4)});
      });
  const std::filesystem::path metadata = database.path().parent_path() / "pmu_data" / "container.metadata";
  if (!has_rows && exists(metadata)) for_each_contained_sample(database, metadata, take);
}

}  // namespace headroom::vtune
