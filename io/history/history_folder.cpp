#include "io/history/history_folder.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "analysis/regression/rows.hpp"
#include "io/file/pending_file.hpp"
#include "io/store/store.hpp"

namespace headroom {
namespace {

namespace fs = std::filesystem;

std::string entry_file_name(std::int64_t number) { return fmt::format("{:06}.h5", number); }

/// Other files, such as reports and those still being written, are none of our business.
std::set<std::int64_t> entry_numbers_in(const fs::path& folder) {
  std::set<std::int64_t> numbers;
  std::error_code error;
  for (const fs::directory_entry& file : fs::directory_iterator(folder, error)) {
    if (is_named_like_an_entry(file)) numbers.insert(*leading_number(file.path().filename().string()));
  }
  if (error && error != std::errc::no_such_file_or_directory)
    throw InputError("cannot read the history folder {}: {}", folder.string(), error.message());
  return numbers;
}

Table entry_table(const HistoryEntry& entry) {
  std::vector<EntryRow> rows;
  rows.push_back({.history_version = history_format_version,
                  .kind = std::string(entry_kind_names[static_cast<std::size_t>(entry.kind)]),
                  .digest = entry.digest,
                  .store = entry.store,
                  .date = entry.date,
                  .label = entry.label});
  return rows;
}

/// In the order of a Setup.
constexpr std::array aspect_columns{&TimingRow::configuration, &TimingRow::program, &TimingRow::arguments,
                                    &TimingRow::layout,        &TimingRow::cpu,     &TimingRow::phase};
static_assert(aspect_columns.size() == aspect_names.size());

Table timings_table(const HistoryEntry& entry) {
  std::vector<TimingRow> rows;
  for (std::size_t index = 0; const GroupTiming& measurement : entry.measurements) {
    const auto add = [&](const std::string& run, double elapsed_s) {
      rows.push_back(
          {.measurement = index, .run = run, .elapsed_s = elapsed_s, .problem = measurement.problem});
      for (std::size_t aspect = 0; aspect < aspect_columns.size(); ++aspect)
        rows.back().*aspect_columns[aspect] = measurement.setup[aspect];
    };
    if (measurement.runs.empty()) add("", absent);
    for (std::size_t run = 0; run < measurement.runs.size(); ++run)
      add(measurement.runs[run], measurement.elapsed_s[run]);
    ++index;
  }
  return rows;
}

Table readings_table(const HistoryEntry& entry) {
  std::vector<ReadingRow> rows;
  for (std::size_t index = 0; index < entry.measurements.size(); ++index) {
    for (const Reading& reading : entry.measurements[index].readings) {
      ReadingRow& row =
          rows.emplace_back(ReadingRow{.measurement = index, .name = reading.name, .sample = reading.sample});
      Reals values = reading.values;
      std::ranges::sort(values);
      if (!values.empty()) row.value = (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
      if (values.size() < 2) continue;
      row.least = values.front();
      row.most = values.back();
    }
  }
  return rows;
}

Table watches_table(const std::vector<Watch>& watches) {
  std::vector<WatchRow> rows;
  rows.reserve(watches.size());
  for (const Watch& watch : watches)
    rows.push_back({watch.name, watch.limit_pct, watch.is_higher_better ? 1 : 0});
  return rows;
}

void add_readings(std::vector<ReadingRow> rows, std::vector<GroupTiming>& measurements) {
  for (ReadingRow& row : rows) {
    if (row.measurement >= measurements.size()) continue;
    Reals values{row.least, row.value, row.most};
    std::erase_if(values, [](double value) { return !(value >= 0) || !std::isfinite(value); });
    measurements[row.measurement].readings.push_back(
        {std::move(row.name), std::move(values), std::isfinite(row.sample) ? row.sample : 0});
  }
}

std::vector<GroupTiming> measurements_in(const std::vector<TimingRow>& timings) {
  std::vector<GroupTiming> measurements;
  for (std::optional<std::uint64_t> current; const TimingRow& row : timings) {
    if (row.measurement != std::exchange(current, row.measurement)) {
      GroupTiming& measurement = measurements.emplace_back(GroupTiming{.problem = row.problem});
      std::ranges::transform(aspect_columns, measurement.setup.begin(),
                             [&](auto column) { return row.*column; });
    }
    if (!(row.elapsed_s > 0)) continue;
    measurements.back().runs.push_back(row.run);
    measurements.back().elapsed_s.push_back(row.elapsed_s);
  }
  return measurements;
}

/// Going on without an entry could turn a standing regression into a pass, so that is the user's decision.
Tables read_entry_file(const fs::path& path, const Texts& only) {
  try {
    return read_store_values(path, only);
  } catch (const InputError& error) {
    throw InputError("{}. To go on without that night, move the file out of the history", error.what());
  }
}

HistoryEntry read_entry(const fs::path& path, std::int64_t number) {
  const Tables tables = read_entry_file(path, table_names<EntryRow, TimingRow, ReadingRow>());
  const std::vector<EntryRow> rows = tables.rows<EntryRow>();
  if (rows.size() != 1)
    throw InputError("{} was not written by 'headroom check'; move it out of the history", path.string());
  const EntryRow& row = rows.front();
  const auto kind = enum_named<EntryKind>(entry_kind_names, row.kind);
  if (row.history_version > history_format_version || !kind) {
    throw InputError("{} has history format {}; this headroom reads up to {}. Use a newer one", path.string(),
                     row.history_version, history_format_version);
  }
  HistoryEntry entry{.number = number,
                     .kind = *kind,
                     .digest = row.digest,
                     .store = row.store,
                     .date = row.date,
                     .label = row.label,
                     .measurements = measurements_in(tables.rows<TimingRow>())};
  add_readings(tables.rows<ReadingRow>(), entry.measurements);
  return entry;
}

}  // namespace

bool is_named_like_an_entry(const fs::path& file) {
  const std::string name = file.filename();
  const std::int64_t number = leading_number(name).value_or(0);
  return number > 0 && name == entry_file_name(number);
}

// Stores may be named after their dates, so the first and the last of such names are looked into.
bool is_entry_of_history(const fs::path& file) {
  if (!is_named_like_an_entry(file)) return false;
  const std::set<std::int64_t> numbers = entry_numbers_in(file.parent_path());
  const auto is_night = [&](std::int64_t number) {
    try {
      return store_kind_of(file.parent_path() / entry_file_name(number)) == StoreKind::night;
    } catch (const InputError&) {
      return false;
    }
  };
  return !numbers.empty() && (is_night(*numbers.begin()) || is_night(*numbers.rbegin()));
}

bool holds_entries(const fs::path& folder) {
  return fs::is_directory(folder) && !entry_numbers_in(folder).empty();
}

HistoryFolder::HistoryFolder(fs::path folder) : folder_(std::move(folder)) {
  for (const std::int64_t number : entry_numbers_in(folder_)) {
    // A listing may miss an entry that another job adds meanwhile, and yet show the one after it.
    if (!entries_.empty()) read_following(number);
    entries_.push_back(read_entry(path_of(number), number));
  }
}

void HistoryFolder::read_following(std::int64_t end) {
  for (std::int64_t next = entries_.back().number + 1; next < end && fs::exists(path_of(next)); ++next)
    entries_.push_back(read_entry(path_of(next), next));
}

Tables HistoryFolder::profile_of(const HistoryEntry& night, const Texts& only) const {
  return read_entry_file(path_of(night.number), only);
}

std::vector<Watch> HistoryFolder::watches_of(const HistoryEntry& night) const {
  std::vector<Watch> watches;
  for (const WatchRow& row : profile_of(night, table_names<WatchRow>()).rows<WatchRow>())
    watches.push_back({row.name, row.limit_pct > 0 ? row.limit_pct : absent, row.is_higher_better != 0});
  return watches;
}

void HistoryFolder::append_once(HistoryEntry entry, Tables profile, const std::vector<Watch>& watches,
                                const Privacy& privacy) {
  if (holds(entry)) return;
  profile.replace(entry_table(entry));
  profile.replace(timings_table(entry));
  if (entry.kind == EntryKind::night) {
    profile.replace(readings_table(entry));
    profile.replace(watches_table(watches));
  }
  const std::string bytes = store_bytes(profile);
  while (!holds(entry)) {
    entry.number = entries_.empty() ? 1 : entries_.back().number + 1;
    PendingFile file(path_of(entry.number), privacy);
    file.append(bytes);
    entries_.push_back(file.commit_if_new() ? entry : read_entry(path_of(entry.number), entry.number));
  }
}

fs::path HistoryFolder::path_of(std::int64_t number) const { return folder_ / entry_file_name(number); }

bool HistoryFolder::holds(const HistoryEntry& entry) const {
  for (const HistoryEntry& other : std::views::reverse(entries_)) {
    if (other.kind == entry.kind && other.digest == entry.digest) return true;
    if (other.kind != EntryKind::night && entry.kind != EntryKind::night) return false;
  }
  return false;
}

}  // namespace headroom
