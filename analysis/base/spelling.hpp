#pragma once

#include <cstddef>
#include <string_view>

#include "analysis/base/table.hpp"

namespace headroom {

/// The `count` candidates that were most likely meant by a word that is none of them, the best first.
Texts nearest_words(std::string_view typed, const Texts& candidates, std::size_t count);

}  // namespace headroom
