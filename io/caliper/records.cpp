#include "io/caliper/records.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <tuple>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/file/privacy.hpp"

namespace headroom::caliper {
namespace {

constexpr auto is_special = [] {
  std::array<bool, 256> table{};
  table[','] = table['='] = table['\\'] = true;
  return table;
}();

}  // namespace

RecordReader::RecordReader(const std::filesystem::path& path) : path_(path.string()), lines_(path) {
  privacy_of_inputs().add(path);
}

const Record* RecordReader::next() {
  std::string_view line;
  while (trimmed(line).empty()) {
    if (block_.empty()) block_ = lines_.next().text;
    if (block_.empty() && lines_.is_cut_off()) refuse("the gzip data is cut off here; copy the file again");
    if (block_.empty()) return nullptr;
    ++line_number_;
    line = block_.substr(0, block_.find('\n'));
    lacks_line_end_ = line.size() == block_.size();
    block_.remove_prefix(std::min(line.size() + 1, block_.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
  }
  split(line);
  if (lacks_line_end_ && record_.kind != "globals") refuse("the file is cut off in this line; copy it again");
  if (record_.kind.empty()) refuse("expected a record of Caliper, which starts with __rec=");
  if (record_.attributes.size() != record_.data.size())
    refuse(fmt::format("expected a value for each of {} attributes, not {}", record_.attributes.size(),
                       record_.data.size()));
  return &record_;
}

std::vector<std::string_view>* RecordReader::values_of(std::string_view key) {
  return key == "data"     ? &record_.data
         : key == "attr"   ? &record_.attributes
         : key == "ref"    ? &record_.refs
         : key == "id"     ? &record_.id
         : key == "parent" ? &record_.parent
                           : nullptr;
}

void RecordReader::split(std::string_view line) {
  record_.kind = {};
  for (auto* values : {&record_.id, &record_.parent, &record_.refs, &record_.attributes, &record_.data})
    values->clear();
  unescaped_.clear();
  std::string_view key;
  std::vector<std::string_view>* values = nullptr;
  bool is_key = true;
  for (std::size_t begin = 0; begin <= line.size();) {
    std::size_t end = begin;
    while (end < line.size() && !is_special[static_cast<unsigned char>(line[end])]) ++end;
    std::string_view word(line.data() + begin, end - begin);
    if (end < line.size() && line[end] == '\\') std::tie(word, end) = unescaped_word(line, begin);
    if (is_key) {
      values = values_of(key = word);
    } else if (values) {
      values->emplace_back(word.data(), word.size());
    } else if (key == "__rec") {
      record_.kind = word;
    }
    is_key = end == line.size() || line[end] == ',';
    begin = end + 1;
  }
}

std::pair<std::string_view, std::size_t> RecordReader::unescaped_word(std::string_view line,
                                                                      std::size_t index) {
  // With room for the whole line, its earlier words stay in place.
  if (unescaped_.capacity() < line.size()) unescaped_.reserve(line.size());
  const std::size_t begin = unescaped_.size();
  for (; index < line.size() && line[index] != ',' && line[index] != '='; ++index) {
    const bool is_escape = line[index] == '\\' && index + 1 < line.size();
    if (is_escape) ++index;
    unescaped_ += is_escape && line[index] == 'n' ? '\n' : line[index];
  }
  return {std::string_view(unescaped_).substr(begin), index};
}

std::uint64_t RecordReader::number(std::string_view text) const {
  std::uint64_t value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || stop != text.data() + text.size())
    refuse(fmt::format("expected a whole number, not '{:.40}'", text));
  return value;
}

void RecordReader::refuse(std::string_view problem) const {
  throw InputError("{}, line {}: {}", path_, line_number_, problem);
}

}  // namespace headroom::caliper
