#pragma once

#include <string>
#include <string_view>

// Names from users' files stay text.

namespace headroom::report {

/// For element content and quoted attributes, in HTML and SVG.
std::string html_text(std::string_view text);

/// Shortened, and valid as a string of JSON.
std::string json_text(std::string_view text, std::size_t limit_bytes);

/// A script element of the class `kind` that only holds `json`.
std::string json_element(std::string_view kind, const std::string& json);

/// For one line of Markdown, also in a table cell.
std::string markdown_text(std::string_view text);

/// At most about `limit_bytes` long, with the middle left out; UTF-8 stays whole.
std::string shortened(std::string_view text, std::size_t limit_bytes);

}  // namespace headroom::report
