#include "io/vtune/bag.hpp"

#include <algorithm>

#include "analysis/base/error.hpp"
#include "io/file/input_file.hpp"

namespace headroom::vtune {

pugi::xml_document parse_bag(const std::string& file, std::string_view text) {
  pugi::xml_document document;
  const pugi::xml_parse_result outcome =
      document.load_buffer(text.data(), text.size(), pugi::parse_default | pugi::parse_trim_pcdata);
  if (!outcome) {
    const auto line = 1 + std::ranges::count(text.substr(0, static_cast<std::size_t>(outcome.offset)), '\n');
    throw InputError("{}, line {}: {}; expected XML as VTune writes it", file, line, outcome.description());
  }
  return document;
}

pugi::xml_document read_bag(const std::filesystem::path& file) {
  constexpr std::uint64_t most_bytes = 16 << 20;
  return parse_bag(file.string(), read_file(file, most_bytes));
}

std::string_view without_prefix(std::string_view name) { return name.substr(name.find(':') + 1); }

std::string bag_value(const pugi::xml_node& node, std::string_view name) {
  for (const pugi::xml_attribute& attribute : node.attributes()) {
    const std::string value = attribute.value();
    if (without_prefix(attribute.name()) == name) return value.substr(0, value.find_last_not_of(' ') + 1);
  }
  return node.find_child([&](const pugi::xml_node& child) { return without_prefix(child.name()) == name; })
      .child_value();
}

std::map<std::string, std::string> context_values(const pugi::xml_node& node) {
  std::map<std::string, std::string> values;
  for (const pugi::xml_node& entry : node.children("contextValue"))
    values[bag_value(entry, "id")] = bag_value(entry, "value");
  return values;
}

}  // namespace headroom::vtune
