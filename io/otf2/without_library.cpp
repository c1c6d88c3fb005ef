#include "io/otf2/read_archive.hpp"

namespace headroom::otf2 {

bool has_library() { return false; }

void read_archive(const std::string& anchor, StreamDriver& driver, Measurement&) {
  driver.on_root([&] {
    throw InputError(
        "{} is an OTF2 trace, and this headroom was built without the OTF2 library. Install version 3 of it "
        "(libotf2-trace-dev on Debian; Score-P comes with it), so that pkg-config finds 'otf2', and build "
        "again",
        anchor);
  });
}

}  // namespace headroom::otf2
