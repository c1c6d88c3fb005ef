#pragma once

#include <string>

#include "io/report/render/picture.hpp"

namespace headroom::report {

/// Images with labelled axes, and their legend. Small heat maps are one table of coloured numbers.
std::string pictures_html(const Pictures& block);
std::string mixed_picture_html(const MixedPicture& block);

}  // namespace headroom::report
