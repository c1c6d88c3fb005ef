#include "io/rules/class_rules.hpp"

#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>
#include <span>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/file/embedded.hpp"
#include "io/file/input_file.hpp"
#include "io/text/letter_case.hpp"
#include "io/text/nesting.hpp"

namespace headroom {
namespace {

[[noreturn]] void refuse(const toml::source_region& place, std::string_view problem) {
  throw InputError("{}, line {}: {}", *place.path, place.begin.line, problem);
}

/// One table of a rule file, whose keys are checked against those that a rule may have.
class RuleFields {
 public:
  RuleFields(const toml::table& table, std::initializer_list<std::string_view> keys) : table_(table) {
    for (const auto& [key, value] : table) {
      if (std::ranges::find(keys, key.str()) == keys.end())
        refuse(value.source(),
               fmt::format("unknown key '{}'; expected {}", key.str(), fmt::join(keys, ", ")));
    }
  }

  template <class Enum>
  Enum choice(std::string_view key, std::span<const std::string_view> names) const {
    const auto found = enum_named<Enum>(names, lower_case(table_[key].value_or("")));
    if (!found) refuse(table_.source(), fmt::format("'{}' must be one of {}", key, fmt::join(names, ", ")));
    return *found;
  }

  std::vector<std::string> patterns(std::string_view key) const {
    std::vector<std::string> patterns;
    const toml::node* node = table_.get(key);
    if (!node) return patterns;
    if (!node->is_array() || !node->as_array()->is_homogeneous<std::string>())
      refuse(node->source(), R"(expected a list of patterns, such as ["libfoo*"])");
    for (const toml::node& pattern : *node->as_array()) patterns.push_back(pattern.as_string()->get());
    return patterns;
  }

  bool flag(std::string_view key, bool otherwise) const {
    const toml::node* node = table_.get(key);
    if (node && !node->is_boolean()) refuse(node->source(), "expected true or false");
    return node ? node->as_boolean()->get() : otherwise;
  }

 private:
  const toml::table& table_;
};

CategoryRule category_rule(const toml::table& table) {
  const RuleFields fields(table, {"name", "modules", "functions", "defines", "loops"});
  CategoryRule rule{fields.choice<Category>("name", category_names), fields.patterns("modules"),
                    fields.patterns("functions"), fields.patterns("defines")};
  rule.has_loops_analysed = fields.flag("loops", is_user_code(rule.category));
  if (rule.modules.empty() && rule.functions.empty() && rule.defines.empty())
    refuse(table.source(), "a rule needs modules or functions");
  return rule;
}

UseRule use_rule(const toml::table& table) {
  const RuleFields fields(table, {"name", "category", "frames", "modules", "pause", "no_user_frame"});
  return {fields.choice<CpuUse>("name", cpu_use_names),
          table.contains("category") ? std::optional(fields.choice<Category>("category", category_names))
                                     : std::nullopt,
          fields.patterns("frames"),
          fields.patterns("modules"),
          fields.flag("pause", false),
          fields.flag("no_user_frame", false)};
}

void append_rules(std::string_view text, const std::string& path, ClassRules& rules) {
  check_nesting(path, text);
  try {
    const toml::table document = toml::parse(text, path);
    for (const auto& [key, value] : document) {
      if ((key != "category" && key != "use") || !value.is_array_of_tables())
        refuse(value.source(), "expected only [[category]] and [[use]] tables");
      for (const toml::node& rule : *value.as_array()) {
        if (key == "category") rules.categories.push_back(category_rule(*rule.as_table()));
        if (key == "use") rules.uses.push_back(use_rule(*rule.as_table()));
      }
    }
  } catch (const toml::parse_error& error) {
    refuse(error.source(), error.description());
  }
}

}  // namespace

ClassRules read_class_rules(const std::filesystem::path& user_file) {
  constexpr std::uint64_t limit_bytes = 1 << 20;
  ClassRules rules;
  if (!user_file.empty()) append_rules(read_file(user_file, limit_bytes), user_file.string(), rules);
  for (const char* defaults : {"configs/categories.toml", "configs/spin.toml"})
    append_rules(embedded_files().at(defaults), defaults, rules);
  if (rules.uses.size() > most_use_rules) {
    throw InputError("{} and the built-in rules have {} [[use]] tables together, and the limit is {}",
                     user_file.string(), rules.uses.size(), most_use_rules);
  }
  return rules;
}

}  // namespace headroom
