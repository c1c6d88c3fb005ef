#pragma once

#include <hdf5.h>

#include <stdexcept>

namespace headroom::hdf5 {

/// A failed library call; the store's reader and writer add the file's name.
struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Passes on the result of a library call, or throws with the innermost cause on HDF5's error stack.
template <class Result>
Result checked(Result result) {
  if (result >= 0) return result;
  std::string cause = "HDF5 gave no cause";
  H5Ewalk2(
      H5E_DEFAULT, H5E_WALK_DOWNWARD,
      [](unsigned, const H5E_error2_t* error, void* text) {
        *static_cast<std::string*>(text) = error->desc;
        return 0;
      },
      &cause);
  throw Failure(cause);
}

/// Owns an identifier of any kind.
class Handle {
 public:
  explicit Handle(hid_t id) : id_(checked(id)) {}
  ~Handle() { H5Idec_ref(id_); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

/// UTF-8 text of variable length, or padded with zeros to a fixed one.
struct TextType : Handle {
  explicit TextType(std::size_t bytes = H5T_VARIABLE) : Handle(H5Tcopy(H5T_C_S1)) {
    checked(H5Tset_size(*this, bytes));
    checked(H5Tset_cset(*this, H5T_CSET_UTF8));
    if (bytes != H5T_VARIABLE) checked(H5Tset_strpad(*this, H5T_STR_NULLPAD));
  }
};

inline void silence_error_printing() { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); }

}  // namespace headroom::hdf5
