#include "io/otf2/archive.hpp"

#include <utility>

#include "analysis/base/error.hpp"
#include "io/file/input_file.hpp"

namespace headroom::otf2 {
namespace {

std::string complaint;

OTF2_ErrorCode keep_complaint(void*, const char*, std::uint64_t, const char*, OTF2_ErrorCode code,
                              const char*, va_list) {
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

bool is_cut_off(const std::filesystem::path& path) {
  constexpr std::string_view end_mark = "\x02\x01";
  if (!std::filesystem::exists(path)) return false;
  const InputFile file(path);
  // Tools that take the file for text add a line end.
  const std::uint64_t last_bytes = std::min<std::uint64_t>(file.size(), end_mark.size() + 1);
  return file.read(file.size() - last_bytes, last_bytes).find(end_mark) == std::string::npos;
}

std::string Archive::take_complaint() {
  return complaint.empty() ? "No reason given" : std::exchange(complaint, {});
}

}  // namespace headroom::otf2
