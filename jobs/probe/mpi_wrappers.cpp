// MPI_X and PMPI_X, for each function of the table. The second is what a tool that comes before the probe
// calls, as do most bindings for Fortran.

#include <utility>

#include "jobs/probe/mpi_call.hpp"

namespace headroom::probe {
namespace {

#define HEADROOM_MPI_INDEX(name, action, parameters) row_of_##name,
enum MpiRow : std::uint16_t { HEADROOM_MPI_FUNCTIONS(HEADROOM_MPI_INDEX) };

/// Reads only the arguments that the function has.
template <std::size_t Count, std::size_t... Index>
[[gnu::always_inline]] inline int pass_on(MpiRow row, NextFunction& next, std::index_sequence<Index...>,
                                          const auto&... words) {
  MpiCallFrame call{mpi_functions[row],
                    next,
                    HEADROOM_RETURN_ADDRESS,
                    static_cast<const std::uint64_t*>(__builtin_frame_address(0)),
                    {(Index < Count ? words : 0)...}};
  return intercept(call);
}

/// Open MPI's bindings for Fortran answer a call with no requests by themselves. All others reach a wrapper.
[[gnu::always_inline]] inline void pass_on_from_fortran(MpiRow row, NextFunction& next, const int* count,
                                                        auto... words) {
  if (next.address() && *count != 0) return next.call<void>(count, words...);
  MpiCallFrame call{mpi_functions[row],
                    next,
                    HEADROOM_RETURN_ADDRESS,
                    static_cast<const std::uint64_t*>(__builtin_frame_address(0)),
                    {reinterpret_cast<std::uint64_t>(count), words...}};
  intercept_idle(call);
}

constexpr std::make_index_sequence<most_mpi_parameters> all_positions;

}  // namespace

using MpiWord = std::uint64_t;

#define HEADROOM_MPI_WRAPPER(symbol, row, parameters)                                                        \
  HEADROOM_EXPORT int symbol(MpiWord a, MpiWord b, MpiWord c, MpiWord d, MpiWord e, MpiWord f, MpiWord g,    \
                             MpiWord h, MpiWord i, MpiWord j, MpiWord k, MpiWord l, MpiWord m) {             \
    static constinit NextFunction next(#symbol);                                                             \
    return pass_on<sizeof(parameters) - 1>(row, next, all_positions, a, b, c, d, e, f, g, h, i, j, k, l, m); \
  }
#define HEADROOM_MPI_WRAPPERS(name, action, parameters)       \
  HEADROOM_MPI_WRAPPER(MPI_##name, row_of_##name, parameters) \
  HEADROOM_MPI_WRAPPER(PMPI_##name, row_of_##name, parameters)

HEADROOM_MPI_FUNCTIONS(HEADROOM_MPI_WRAPPERS)

#define HEADROOM_FORTRAN_WRAPPER(symbol, name)                                                           \
  HEADROOM_EXPORT void symbol(const int* count, MpiWord b, MpiWord c, MpiWord d, MpiWord e, MpiWord f) { \
    static constinit NextFunction next(#symbol);                                                         \
    pass_on_from_fortran(row_of_##name, next, count, b, c, d, e, f);                                     \
  }
#define HEADROOM_FORTRAN_WRAPPERS(name, fortran_name)    \
  HEADROOM_FORTRAN_WRAPPER(mpi_##fortran_name##_, name)  \
  HEADROOM_FORTRAN_WRAPPER(mpi_##fortran_name##__, name) \
  HEADROOM_FORTRAN_WRAPPER(mpi_##fortran_name##_f08_, name)

HEADROOM_FORTRAN_WRAPPERS(Waitall, waitall)
HEADROOM_FORTRAN_WRAPPERS(Waitany, waitany)
HEADROOM_FORTRAN_WRAPPERS(Waitsome, waitsome)
HEADROOM_FORTRAN_WRAPPERS(Testall, testall)
HEADROOM_FORTRAN_WRAPPERS(Testany, testany)
HEADROOM_FORTRAN_WRAPPERS(Testsome, testsome)

}  // namespace headroom::probe
