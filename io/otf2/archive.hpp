#pragma once

#include <otf2/otf2.h>

#include <exception>
#include <filesystem>
#include <memory>
#include <string>

namespace headroom::otf2 {

/// An archive that the OTF2 library has opened.
class Archive {
 public:
  /// Throws an InputError if the library refuses the anchor file.
  explicit Archive(const std::string& anchor);

  OTF2_Reader* reader() const { return reader_.get(); }
  /// The first thing that the library has complained of since this was last called.
  static std::string take_complaint();

 private:
  std::unique_ptr<OTF2_Reader, decltype(&OTF2_Reader_Close)> reader_;
};

/// Whether a file of events or definitions is there but lacks its end mark. The library does not notice that,
/// and would go on with whatever its buffer holds.
bool is_cut_off(const std::filesystem::path& path);

/// Makes a C callback of a lambda that takes the user's data as a `Receiver&`, and then a record's fields. No
/// exception may pass through the library, so the receiver keeps it in `failure`, and reading stops.
template <class Receiver, class Lambda>
OTF2_CallbackCode call_back(void* data, const auto&... fields) {
  auto& receiver = *static_cast<Receiver*>(data);
  try {
    Lambda()(receiver, fields...);
    return OTF2_CALLBACK_SUCCESS;
  } catch (...) {
    receiver.failure = std::current_exception();
    return OTF2_CALLBACK_INTERRUPT;
  }
}

}  // namespace headroom::otf2
