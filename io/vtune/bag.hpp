#pragma once

#include <filesystem>
#include <map>
#include <pugixml.hpp>
#include <string>

// VTune's XML. A value is an element or an attribute, by version, and its name may have its type as a prefix.

namespace headroom::vtune {

/// An InputError names the line of a fault.
pugi::xml_document parse_bag(const std::string& file, std::string_view text);
pugi::xml_document read_bag(const std::filesystem::path& file);

std::string_view without_prefix(std::string_view name);
/// Trimmed; empty if the node has no such value.
std::string bag_value(const pugi::xml_node& node, std::string_view name);
/// The node's `contextValue` children, by id.
std::map<std::string, std::string> context_values(const pugi::xml_node& node);

}  // namespace headroom::vtune
