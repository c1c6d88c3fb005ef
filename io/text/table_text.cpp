#include "io/text/table_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <nlohmann/json.hpp>
#include <sstream>

#include "analysis/runs/shown_names.hpp"
#include "io/text/table_layout.hpp"

namespace headroom {
namespace {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

std::string csv_field(std::string text) {
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, "'");
  if (text.find_first_of(",;\"\t\r\n") == std::string::npos) return text;
  return (std::ostringstream() << std::quoted(text, '"', '"')).str();
}

std::string as_csv(const Table& table) {
  Texts fields;
  for (const Column& column : table.columns()) fields.push_back(csv_field(column.name));
  std::string csv = fmt::format("{}\n", fmt::join(fields, ","));
  for (std::size_t row = 0; row < table.size(); ++row) {
    fields.clear();
    for (const Column& column : table.columns()) {
      fields.push_back(std::visit(
          Overloaded{
              [&](const Integers& values) { return fmt::to_string(values[row]); },
              [&](const Reals& values) { return is_absent(values[row]) ? "" : fmt::to_string(values[row]); },
              [&](const Texts& values) { return csv_field(values[row]); }},
          column.values));
    }
    csv += fmt::format("{}\n", fmt::join(fields, ","));
  }
  return csv;
}

std::string as_json(const Table& table) {
  using Json = nlohmann::ordered_json;
  std::string json = "[";
  for (std::size_t row = 0; row < table.size(); ++row) {
    Json object;
    for (const Column& column : table.columns()) {
      object[column.name] = std::visit(
          Overloaded{[&](const Texts& values) { return values[row].empty() ? Json() : Json(values[row]); },
                     [&](const auto& numbers) { return Json(numbers[row]); }},  // NaN is written as null
          column.values);
    }
    json += (row == 0 ? "\n" : ",\n") + object.dump(-1, ' ', false, Json::error_handler_t::replace);
  }
  return json + "\n]\n";
}

}  // namespace

std::string format_table(const Table& table, TableFormat format) {
  if (format == TableFormat::csv) return as_csv(table);
  return format == TableFormat::json ? as_json(table) : brief_table(with_shown_names(table));
}

std::string readable_number(double value) {
  if (is_absent(value)) return "-";
  const double magnitude = std::abs(value);
  if (magnitude < 1e15 && (value == std::floor(value) || magnitude >= 1000))
    return fmt::format("{:.0f}", value);
  return fmt::format("{:.4g}", value);
}

std::string printable(std::string_view text) {
  std::string safe(text);
  std::ranges::replace_if(safe, [](unsigned char c) { return c < 0x20 || c == 0x7f; }, ' ');
  return safe;
}

}  // namespace headroom
