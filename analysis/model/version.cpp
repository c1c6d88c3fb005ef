#include "analysis/model/version.hpp"

namespace headroom {

std::string_view program_version() { return HEADROOM_VERSION; }

}  // namespace headroom
