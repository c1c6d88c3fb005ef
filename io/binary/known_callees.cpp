#include "io/binary/known_callees.hpp"

#include <set>

namespace headroom {

std::string_view without_version(std::string_view symbol) { return symbol.substr(0, symbol.find('@')); }

bool is_known_not_to_return(std::string_view symbol) {
  static const std::set<std::string_view> names{"abort",
                                                "exit",
                                                "_exit",
                                                "_Exit",
                                                "quick_exit",
                                                "err",
                                                "errx",
                                                "verr",
                                                "verrx",
                                                "pthread_exit",
                                                "thrd_exit",
                                                "longjmp",
                                                "_longjmp",
                                                "siglongjmp",
                                                "__longjmp_chk",
                                                "__assert_fail",
                                                "__assert_perror_fail",
                                                "__stack_chk_fail",
                                                "__chk_fail",
                                                "__fortify_fail",
                                                "__libc_start_main",
                                                "_Unwind_Resume",
                                                "__cxa_throw",
                                                "__cxa_rethrow",
                                                "__cxa_bad_cast",
                                                "__cxa_bad_typeid",
                                                "__cxa_pure_virtual",
                                                "__cxa_call_unexpected",
                                                "__cxa_throw_bad_array_new_length",
                                                "_ZSt9terminatev",
                                                "_ZSt21__glibcxx_assert_failPKciS0_S0_",
                                                "_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE",
                                                "_gfortran_runtime_error",
                                                "_gfortran_runtime_error_at",
                                                "_gfortran_os_error",
                                                "_gfortran_os_error_at",
                                                "_gfortran_abort",
                                                "_gfortran_stop_string",
                                                "_gfortran_stop_numeric",
                                                "_gfortran_error_stop_string",
                                                "_gfortran_error_stop_numeric",
                                                "_FortranAStopStatement",
                                                "_FortranAStopStatementText",
                                                "_FortranAReportFatalUserError"};
  symbol = without_version(symbol);
  return names.contains(symbol) || (symbol.starts_with("_ZSt") && symbol.find("__throw_") < 8);
}

bool is_rarely_called(std::string_view symbol) {
  symbol = without_version(symbol);
  return symbol == "sqrt" || symbol == "sqrtf" || symbol == "__muldc3" || symbol == "__mulsc3" ||
         symbol == "MPI_Abort" || symbol == "mpi_abort_";
}

}  // namespace headroom
