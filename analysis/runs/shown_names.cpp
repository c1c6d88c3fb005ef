#include "analysis/runs/shown_names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <functional>
#include <map>
#include <set>

#include "analysis/base/text.hpp"
#include "analysis/calls/rows.hpp"
#include "analysis/runs/tidy_name.hpp"
#include "analysis/threads/rows.hpp"

namespace headroom {
namespace {

constexpr auto function_columns =
    std::to_array<std::string_view>({"function", "caller", "callee", "call", "region", "hottest_function",
                                     "hottest_callee", "inlined_function", "source_function"});
constexpr auto sentence_columns = std::to_array<std::string_view>(
    {"place", "part", "series", "callers", "waiting_site", "action", "evidence", "advice", "other_runs",
     "note", "cause", "explanation", "suggestion", "change_action", "change_evidence"});

bool can_mention_function(const Table& table, const Column& column) {
  const bool is_interval =
      table.name() == IntervalRow::schema.name && column.name == column_name(&IntervalRow::name);
  return std::holds_alternative<Texts>(column.values) &&
         (is_interval || is_function_column(column.name) ||
          std::ranges::count(sentence_columns, column.name) > 0);
}

/// Gets a word and its offset in the text.
using WordVisitor = std::function<void(std::string_view, std::size_t)>;

/// A word is a run of the letters that symbols have, less the punctuation after it. A C++ name with templates
/// is several words, of which the last has the compiler's suffixes.
void for_each_symbol_word(std::string_view text, const WordVisitor& visit) {
  const auto is_letter = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter >= 0x80 || letter == '_' || letter == '.' || letter == ':' ||
           letter == '$' || letter == '@' || letter == '/';
  };
  for (std::size_t begin = 0, end = 0; begin < text.size(); begin = ++end) {
    while (end < text.size() && is_letter(static_cast<unsigned char>(text[end]))) ++end;
    std::string_view word = text.substr(begin, end - begin);
    while (word.ends_with(':') || (word.ends_with('.') && !word.ends_with(".omp_outlined.")))
      word.remove_suffix(1);
    if (!word.empty()) visit(word, begin);
  }
}

bool is_address_name(std::string_view word) {
  return word.size() > 2 && word.starts_with("0x") &&
         word.find_first_not_of("0123456789abcdef", 2) == word.npos;
}

/// The suffix of `operator()._omp_fn.0` is a word of its own, and is tidied as if it followed a name.
std::string tidy_word(std::string_view word, std::string_view text, std::size_t offset) {
  const bool follows_name = word.starts_with('.') && offset > 0 && text[offset - 1] != ' ';
  return follows_name ? tidy_name("X" + std::string(word)).substr(1) : tidy_name(word);
}

class ShownNames {
 public:
  explicit ShownNames(const Tables& tables) {
    std::set<std::string_view> names;
    std::set<std::string_view> functions;
    for (const auto& [table_name, table] : tables.by_name()) {
      for (const Column& named : table.columns()) {
        const std::string& column = named.name;
        if (!is_function_column(column) || !can_mention_function(table, named)) continue;
        const Texts& cells = table.texts(column);
        const bool is_of_module = column == "function" || column == "region";
        const Texts& modules = table.texts(is_of_module ? "module" : column + "_module");
        for (std::size_t row = 0; row < cells.size(); ++row) {
          names.insert(cells[row]);
          if (column == "function") functions.insert(cells[row]);
          if (!is_address_name(cells[row])) continue;
          Unnamed& unnamed = unnamed_[cells[row]];
          if (!modules.empty() && !modules[row].empty()) unnamed.modules.insert(modules[row]);
        }
      }
    }
    for (const std::string_view name : names) learn(name);
    keep_apart(functions);
    if (!unnamed_.empty()) learn_waiting(tables);
  }

  Table applied_to(const Table& table) const {
    std::vector<Column> columns = table.columns();
    for (Column& column : columns) {
      if (!can_mention_function(table, column)) continue;
      for (std::string& cell : std::get<Texts>(column.values)) cell = in_text(cell);
    }
    return {table.name(), table.description(), std::move(columns)};
  }

 private:
  struct Unnamed {
    std::set<std::string> modules;
    std::string category;
    double self_s = 0, spin_s = 0;
  };

  void learn(std::string_view name) {
    for_each_symbol_word(name, [&](std::string_view word, std::size_t offset) {
      // An underscore at the end of a C++ name's part is not Fortran's.
      const bool is_whole = offset == 0 && name.substr(word.size(), 1).find_first_of("<(") == name.npos;
      if ((is_whole || contains(word, ".") || contains(word, "@")) && tidy_word(word, name, offset) != word)
        untidy_words_.emplace(word);
    });
  }

  /// Functions that would look alike keep their stored names.
  void keep_apart(const std::set<std::string_view>& functions) {
    std::map<std::string, std::vector<std::string_view>> by_shown_name;
    for (const std::string_view name : functions) by_shown_name[in_text(name)].push_back(name);
    for (const auto& [shown, names] : by_shown_name) {
      if (names.size() == 1) continue;
      for (const std::string_view name : names)
        for_each_symbol_word(name, [&](std::string_view word, std::size_t) { kept_words_.emplace(word); });
    }
  }

  void learn_waiting(const Tables& tables) {
    for (const FunctionRow& row : tables.rows<FunctionRow>()) {
      const auto found = unnamed_.find(row.function);
      if (found == unnamed_.end()) continue;
      found->second.category = row.category;
      found->second.self_s += or_zero(row.self_s);
      found->second.spin_s += or_zero(row.spin_s);
    }
    for (const CpuUseRow& row : tables.rows<CpuUseRow>()) {
      if (row.use == "spin_lock") lock_spin_s_ += or_zero(row.cpu_s);
      if (row.use == "spin_barrier") barrier_spin_s_ += or_zero(row.cpu_s);
    }
  }

  std::string description_of(std::string_view address, const Unnamed& unnamed) const {
    constexpr double nearly_all = 0.9;
    if (unnamed.modules.size() != 1) return fmt::format("unnamed function at {}", address);
    const std::string& module = *unnamed.modules.begin();
    const std::size_t extension =
        std::min(module.find(".so."), module.ends_with(".so") ? module.size() - 3 : module.npos);
    const std::string library = module.substr(0, extension);
    if (!(unnamed.spin_s > nearly_all * unnamed.self_s))
      return fmt::format("unnamed function in {}{} at {}", library, extension == module.npos ? "" : ".so",
                         address);
    // Only the run's sums tell a barrier from a lock.
    const bool is_at_barrier = unnamed.category == "openmp" && barrier_spin_s_ > 0 &&
                               lock_spin_s_ < (1 - nearly_all) * unnamed.spin_s;
    const char* cause = is_at_barrier ? " at a barrier" : unnamed.category == "mpi" ? " in MPI" : "";
    return fmt::format("{}, waiting{} ({})", library, cause, address);
  }

  std::string in_text(std::string_view text) const {
    std::string shown;
    std::size_t copied = 0;
    for_each_symbol_word(text, [&](std::string_view word, std::size_t offset) {
      if (offset < copied) return;
      std::string replacement;
      std::size_t end = offset + word.size();
      if (const auto found = unnamed_.find(word); found != unnamed_.end()) {
        if (offset > 0 && text[offset - 1] == '[') return;  // a qualifier
        replacement = description_of(word, found->second);
        // A place gives the module after the name.
        const std::set<std::string>& modules = found->second.modules;
        if (modules.size() == 1 && text.substr(end).starts_with(", " + *modules.begin()))
          end += 2 + modules.begin()->size();
      } else if (!kept_words_.contains(word) && (untidy_words_.contains(word) || is_surely_a_region(word))) {
        replacement = tidy_word(word, text, offset);
      } else {
        return;
      }
      shown.append(text.substr(copied, offset - copied)).append(replacement);
      copied = end;
    });
    return shown.append(text.substr(copied));
  }

  /// No other word has these marks, so they are tidied even where no table lists the function.
  static bool is_surely_a_region(std::string_view word) {
    return contains(word, "._omp_fn.") || contains(word, ".omp_outlined");
  }

  std::set<std::string, std::less<>> untidy_words_;
  std::set<std::string, std::less<>> kept_words_;
  std::map<std::string, Unnamed, std::less<>> unnamed_;  ///< by address
  double lock_spin_s_ = 0;
  double barrier_spin_s_ = 0;
};

}  // namespace

Tables with_shown_names(Tables tables) {
  const ShownNames names(tables);
  for (const auto& [name, table] : tables.by_name()) {
    if (mentions_functions(table)) tables.replace(names.applied_to(table));
  }
  return tables;
}

Table with_shown_names(const Table& table) {
  Tables alone;
  alone.add(table);
  return ShownNames(alone).applied_to(table);
}

bool mentions_functions(const Table& table) {
  return std::ranges::any_of(table.columns(),
                             [&](const Column& column) { return can_mention_function(table, column); });
}

Texts tables_about_names() { return table_names<FunctionRow, HotspotRow, CpuUseRow>(); }

bool is_function_column(std::string_view column) { return std::ranges::count(function_columns, column) > 0; }

}  // namespace headroom
