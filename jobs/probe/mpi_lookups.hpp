#pragma once

namespace headroom::probe {

/// Some programs use MPI, or one of its newer functions, only if they find it by a weak reference or by
/// dlsym. This keeps them from finding the wrappers of functions that the process starts without. A library
/// that is loaded later with MPI, as by Python, is still bound to them.
void hide_wrappers_without_function();

}  // namespace headroom::probe
