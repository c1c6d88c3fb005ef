#pragma once

#include <string_view>

// What the symbol of a called function tells about the call.

namespace headroom {

/// Without a suffix such as @plt or @@GLIBC_2.2.5.
std::string_view without_version(std::string_view symbol);

/// Of the C, C++ and Fortran runtimes.
bool is_known_not_to_return(std::string_view symbol);

/// Compilers expand roots and complex products inline, and call the library only for a negative or infinite
/// operand. MPI_Abort is declared to return, but does not.
bool is_rarely_called(std::string_view symbol);

}  // namespace headroom
