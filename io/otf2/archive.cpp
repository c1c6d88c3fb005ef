#include "io/otf2/archive.hpp"

#include <utility>

#include "analysis/base/error.hpp"

namespace headroom::otf2 {
namespace {

std::string complaint;

OTF2_ErrorCode keep_complaint(void*, const char*, std::uint64_t, const char*, OTF2_ErrorCode code, const char*, va_list) {
  if (complaint.empty() && code > OTF2_SUCCESS) complaint = OTF2_Error_GetDescription(code);
  return code;
}

OTF2_Reader* open_quietly(const std::string& anchor) {
  OTF2_Error_RegisterCallback(keep_complaint, nullptr);
  complaint.clear();
  return OTF2_Reader_Open(anchor.c_str());
}

}  // namespace

Archive::Archive(const std::string& anchor) : reader_(open_quietly(anchor), OTF2_Reader_Close) {
  if (!reader_ || OTF2_Reader_SetSerialCollectiveCallbacks(reader()) != OTF2_SUCCESS)
    throw InputError("{}: the OTF2 library cannot open this trace: {}", anchor, take_complaint());
}

std::string Archive::take_complaint() { return complaint.empty() ? "No reason given" : std::exchange(complaint, {}); }

}  // namespace headroom::otf2
