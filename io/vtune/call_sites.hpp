#pragma once

#include <map>
#include <unordered_map>

#include "io/sqlite/database.hpp"
#include "io/vtune/result.hpp"

namespace headroom::vtune {

/// The call tree of a result's database. It adds the frames and sites that samples ask for to the result.
class CallSites {
 public:
  CallSites(const sqlite::Database& database, Result& result);

  /// The index in Result::sites of a row of dd_callsite.
  std::uint32_t site_of(std::int64_t callsite);

 private:
  struct Node {
    std::int64_t parent = -1;
    std::int64_t charged = -1;  ///< the node whose function has the time under the result's attribution modes
    std::int64_t typed = -1;    ///< the node whose function tells spinning and overhead from work
    std::int64_t instance = -1;
    std::int64_t module = -1;
    std::int64_t file = -1;
    unsigned line = 0;
  };
  struct Instance {
    Frame frame;
    CpuUse use = CpuUse::effective;
    bool is_tool_frame = false;  ///< VTune's own, or a marker
  };

  void read_instances(const sqlite::Database& database);
  const Node& node(std::int64_t callsite) { return nodes_[callsite]; }
  std::uint32_t frame_of(const Node& node);

  Result& result_;
  std::filesystem::path path_;
  // A row that a reference does not find reads as unknown.
  std::unordered_map<std::int64_t, Node> nodes_;
  std::unordered_map<std::int64_t, Instance> instances_;
  std::unordered_map<std::int64_t, std::string> files_;
  std::unordered_map<std::int64_t, std::pair<std::string, std::string>> module_names_and_checksums_;
  std::map<std::pair<std::int64_t, std::int64_t>, std::uint32_t> frame_indices_;
  std::unordered_map<std::int64_t, std::uint32_t> site_indices_;
};

}  // namespace headroom::vtune
