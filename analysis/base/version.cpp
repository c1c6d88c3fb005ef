#include "analysis/base/version.hpp"

namespace headroom {

std::string_view program_version() { return HEADROOM_VERSION; }

}  // namespace headroom
