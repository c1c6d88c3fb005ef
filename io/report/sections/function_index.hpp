#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "analysis/calls/rows.hpp"
#include "io/report/sections/shown_runs.hpp"

namespace headroom::report {

/// Numbers the functions of the shown runs. One function has one number in all runs and builds, which its
/// clones share. A frame of the call trees that is no symbol, such as an inlined function, has one too.
class Functions {
 public:
  Functions(const Tables& tables, const RunSelection& runs);

  /// The function that a table of `run` calls `name`. Of namesakes, that in `module` or else the hottest.
  std::optional<std::size_t> find(const std::string& run, const std::string& name,
                                  const std::string& module = {}) const;

  const FunctionIndex& index() const { return index_; }

 private:
  struct Named {
    std::string module;
    std::size_t function;
  };

  void add_run(const Tables& tables, const RunRow& run, std::size_t most_functions);
  /// Absent once the names fill their room in the page.
  std::optional<std::size_t> number_of(const std::string& key, FunctionIndex::Function function);
  void add_name(const std::string& run, const std::string& name, const std::string& module,
                std::size_t function);

  FunctionIndex index_;
  std::size_t name_bytes_ = 0;
  std::unordered_map<std::string, std::size_t> number_of_key_;
  std::map<std::string, std::unordered_map<std::string, std::vector<Named>>> names_of_run_;
};

/// The id of a function's page.
std::string function_page(std::size_t function);

}  // namespace headroom::report
