#include <algorithm>
#include <charconv>
#include <span>

#include "analysis/base/error.hpp"
#include "io/csv/user_table.hpp"
#include "io/gpu/gpu_files.hpp"
#include "io/text/letter_case.hpp"
#include "io/text/user_text.hpp"

// Tables with a row for each kernel or copy.

namespace headroom::gpu {
namespace {

UserTable table_in(const std::filesystem::path& path, const std::vector<WantedColumn>& wanted) {
  constexpr std::uint64_t most_bytes = 1 << 30;
  return {path.string(), read_user_text(path, most_bytes), wanted, WrittenBy::tool};
}

struct Unit {
  std::string_view name;
  double size;
};
constexpr Unit time_units[] = {{"ns", 1},     {"nsec", 1}, {"us", 1e3},   {"μs", 1e3}, {"µs", 1e3},
                               {"usec", 1e3}, {"ms", 1e6}, {"msec", 1e6}, {"s", 1e9},  {"sec", 1e9}};
constexpr Unit byte_units[] = {{"mb", 1e6},      {"b", 1},         {"kb", 1e3},     {"gb", 1e9},
                               {"kib", 1 << 10}, {"mib", 1 << 20}, {"gib", 1 << 30}};

/// nsys puts the unit in the heading: "Start (ns)".
WantedColumn measured_column(std::string_view name, std::span<const Unit> units, bool is_required = true) {
  WantedColumn column{.is_required = is_required};
  for (const Unit& unit : units) {
    for (const char* space : {" ", ""})
      column.headings.push_back(fmt::format("{}{}({})", name, space, unit.name));
  }
  return column;
}

double unit_size(const UserTable& table, std::string_view name, std::span<const Unit> units) {
  for (const Unit& unit : units) {
    for (const std::string& heading : measured_column(name, {&unit, 1}).headings) {
      if (std::ranges::count(table.header(), heading, lower_case) > 0) return unit.size;
    }
  }
  return absent;
}

std::vector<std::int64_t> times_ns(const UserTable& table, std::size_t column, std::string_view name) {
  const double unit_ns = unit_size(table, name, time_units);
  std::vector<std::int64_t> times;
  for (const double time : table.numbers(column)) {
    if (!(std::abs(time * unit_ns) < GpuCapture::latest_ns / 2.0) || (time < 0 && name == "duration"))
      throw InputError("{}; expected a time", table.describe(times.size(), column));
    times.push_back(std::llround(time * unit_ns));
  }
  return times;
}

/// These can have more digits than a double keeps. A spreadsheet's "8.81933E+15" has lost the time.
std::int64_t timestamp_ns(const UserTable& table, std::size_t row, std::size_t column) {
  constexpr double coarsest_step_ns = 100;
  const std::string& text = table.texts(column)[row];
  std::int64_t time = -1;
  if (std::from_chars(text.data(), text.data() + text.size(), time).ptr != text.data() + text.size()) {
    const double number = parse_number(text);
    const auto digits = std::ranges::count_if(text.substr(0, text.find_first_of("eE")),
                                              [](unsigned char letter) { return std::isdigit(letter); });
    const bool is_exact = number < coarsest_step_ns * std::pow(10.0, digits);
    time =
        is_exact && std::abs(number) < static_cast<double>(GpuCapture::latest_ns) ? std::llround(number) : -1;
  }
  if (time < 0 || time >= GpuCapture::latest_ns) {
    throw InputError("{}; expected nanoseconds with all their digits, as rocprofv3 wrote them",
                     table.describe(row, column));
  }
  return time;
}

GpuOperation rocprof_operation(const UserTable& table, std::size_t row, std::size_t start, std::size_t end) {
  const GpuOperation operation{timestamp_ns(table, row, start), timestamp_ns(table, row, end)};
  if (operation.end_ns < operation.begin_ns)
    throw InputError("{}, which is before its start; is the file cut off?", table.describe(row, end));
  return operation;
}

bool replace_first(std::string& text, std::string_view from, std::string_view to) {
  const std::size_t at = text.find(from);
  if (at != std::string::npos) text.replace(at, from.size(), to);
  return at != std::string::npos;
}

std::string filled_cell(const UserTable& table, std::size_t row, std::size_t column) {
  const std::string& text = table.texts(column)[row];
  if (text.empty())
    throw InputError("{}; expected a value there. Is the file cut off?", table.describe(row, column));
  return text;
}

/// "Tesla V100-SXM2-16GB (0)"
GpuDevice nsys_device(const std::string& text) {
  const std::size_t open = text.rfind(" (");
  if (open == std::string::npos || !text.ends_with(')')) return {.number = text};
  return {text.substr(open + 2, text.size() - open - 3), text.substr(0, open)};
}

/// "1", or in later releases "Agent 1"
GpuDevice rocprof_device(const std::string& text) { return {.number = text.substr(text.rfind(' ') + 1)}; }

}  // namespace

std::string copy_direction_in(const std::string& name) {
  std::string text = lower_case(name);
  std::ranges::replace_if(text, [](char letter) { return letter == '-' || letter == '_'; }, ' ');
  for (const char* word : {"[cuda ", "]", "memcpy ", "memory ", "copy "}) replace_first(text, word, "");
  const std::map<char, const char*> places{{'h', "host"}, {'d', "device"}, {'a', "array"}, {'p', "peer"}};
  const std::string last = text.substr(text.rfind(' ') + 1);
  if (last.size() == 4 && last.substr(1, 2) == "to" && places.contains(last[0]) && places.contains(last[3]))
    replace_first(text, last, fmt::format("{} to {}", places.at(last[0]), places.at(last[3])));
  return text;
}

bool is_rocprof_direction(std::string_view direction) {
  return direction == "host to device" || direction == "device to host" || direction == "device to device";
}

void read_nsys_csv(const std::filesystem::path& path, GpuCapture& capture) {
  enum : std::size_t { start, duration, device, name, bytes };
  const UserTable table = table_in(path, {measured_column("start", time_units),
                                          measured_column("duration", time_units),
                                          {{"device"}},
                                          {{"name"}},
                                          measured_column("bytes", byte_units, false)});
  const std::vector<std::int64_t> starts_ns = times_ns(table, start, "start");
  const std::vector<std::int64_t> durations_ns = times_ns(table, duration, "duration");
  const Reals sizes = table.numbers(bytes);
  const double unit_bytes = unit_size(table, "bytes", byte_units);
  for (std::size_t row = 0; row < table.size(); ++row) {
    const std::string text = filled_cell(table, row, name);
    const std::string opening = lower_case(std::string_view(text).substr(0, 12));
    const bool is_copy = opening.starts_with("[cuda mem") || opening.starts_with("[cuda unifie");
    capture.operations.push_back(
        {starts_ns[row], starts_ns[row] + durations_ns[row],
         capture.devices.number_of(nsys_device(filled_cell(table, row, device))),
         capture.names.number_of(is_copy ? GpuName{GpuWork::copy, copy_direction_in(text)}
                                         : GpuName{GpuWork::kernel, text}),
         sizes[row] * unit_bytes});
  }
  capture.traces_kernels = capture.traces_copies = true;
  // Sizes are printed with three decimals.
  capture.bytes_step = unit_bytes > 1 ? unit_bytes / 1000 : 0;
}

void read_rocprof_kernels(const std::filesystem::path& path, CapturesByGuid& captures) {
  enum : std::size_t { start, end, agent, name, guid };
  const UserTable table = table_in(
      path,
      {{{"start_timestamp"}}, {{"end_timestamp"}}, {{"agent_id"}}, {{"kernel_name"}}, {{"guid"}, false}});
  for (std::size_t row = 0; row < table.size(); ++row) {
    GpuCapture& capture = captures[table.texts(guid)[row]];
    GpuOperation& operation = capture.operations.emplace_back(rocprof_operation(table, row, start, end));
    operation.device = capture.devices.number_of(rocprof_device(filled_cell(table, row, agent)));
    operation.name = capture.names.number_of({GpuWork::kernel, filled_cell(table, row, name)});
  }
}

void read_rocprof_copies(const std::filesystem::path& path, CapturesByGuid& captures) {
  enum : std::size_t { start, end, direction, source, destination, bytes, guid };
  const UserTable table = table_in(path, {{{"start_timestamp"}},
                                          {{"end_timestamp"}},
                                          {{"direction"}},
                                          {{"source_agent_id"}},
                                          {{"destination_agent_id"}},
                                          {{"bytes"}, false},
                                          {{"guid"}, false}});
  const Reals sizes = table.numbers(bytes);
  for (std::size_t row = 0; row < table.size(); ++row) {
    const std::string way = copy_direction_in(filled_cell(table, row, direction));
    if (way == "host to host") continue;
    if (!is_rocprof_direction(way))
      throw InputError("{}; expected one such as MEMORY_COPY_HOST_TO_DEVICE", table.describe(row, direction));
    GpuCapture& capture = captures[table.texts(guid)[row]];
    GpuOperation& operation = capture.operations.emplace_back(rocprof_operation(table, row, start, end));
    // CPUs are agents too.
    operation.device = capture.devices.number_of(
        rocprof_device(filled_cell(table, row, way.starts_with("host") ? destination : source)));
    operation.name = capture.names.number_of({GpuWork::copy, way});
    operation.bytes = sizes[row];
  }
}

}  // namespace headroom::gpu
