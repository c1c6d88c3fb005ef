#include "io/rules/category_rules.hpp"

#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>

#include "analysis/model/error.hpp"
#include "io/file/embedded.hpp"
#include "io/file/input_file.hpp"

namespace headroom {
namespace {

[[noreturn]] void refuse(const toml::source_region& place, std::string_view problem) {
  throw InputError("{}, line {}: {}", *place.path, place.begin.line, problem);
}

std::vector<std::string> patterns_of(const toml::node& node) {
  const toml::array* list = node.as_array();
  if (!list || !list->is_homogeneous<std::string>())
    refuse(node.source(), R"(expected a list of patterns, such as ["libfoo*"])");
  std::vector<std::string> patterns;
  for (const toml::node& pattern : *list) patterns.push_back(pattern.as_string()->get());
  return patterns;
}

CategoryRule rule_of(const toml::table& table) {
  std::string name = table["category"].value_or("");
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  const auto* const found = std::ranges::find(category_names, name);
  if (found == category_names.end())
    refuse(table.source(),
           fmt::format("a rule needs a category, one of {}", fmt::join(category_names, ", ")));
  CategoryRule rule{.category = static_cast<Category>(found - category_names.begin())};
  rule.has_loops_analysed = is_user_code(rule.category);
  for (const auto& [key, value] : table) {
    if (key == "modules") {
      rule.modules = patterns_of(value);
    } else if (key == "functions") {
      rule.functions = patterns_of(value);
    } else if (key == "loops" && value.is_boolean()) {
      rule.has_loops_analysed = value.as_boolean()->get();
    } else if (key != "category") {
      refuse(value.source(), "a rule has only category, modules, functions, and loops = true or false");
    }
  }
  if (rule.modules.empty() && rule.functions.empty())
    refuse(table.source(), "a rule needs modules or functions");
  return rule;
}

void append_rules(std::string_view text, const std::string& path, std::vector<CategoryRule>& rules) {
  try {
    const toml::table document = toml::parse(text, path);
    for (const auto& [key, value] : document) {
      if (key != "rule" || !value.is_array_of_tables())
        refuse(value.source(), "expected only [[rule]] tables");
      for (const toml::node& rule : *value.as_array()) rules.push_back(rule_of(*rule.as_table()));
    }
  } catch (const toml::parse_error& error) {
    refuse(error.source(), error.description());
  }
}

}  // namespace

std::vector<CategoryRule> read_category_rules(const std::filesystem::path& user_file) {
  constexpr std::uint64_t limit_bytes = 1 << 20;
  const std::string defaults = "configs/categories.toml";
  std::vector<CategoryRule> rules;
  if (!user_file.empty()) append_rules(read_file(user_file, limit_bytes), user_file.string(), rules);
  append_rules(embedded_files().at(defaults), defaults, rules);
  return rules;
}

}  // namespace headroom
