#include "analysis/call_paths/rows.hpp"

#include "analysis/base/schema.hpp"

namespace headroom {

const Schema CounterRow::schema =
    schema_of<CounterRow>("counters", "What another tool's profile measured besides time, if it is not 0",
                          run_column<CounterRow>, column<&CounterRow::counter>("the source's name for it"),
                          column<&CounterRow::unit>("as the source gives it"),
                          column<&CounterRow::total>("over all call paths, ranks and threads"));

const Schema FunctionCounterRow::schema = schema_of<FunctionCounterRow>(
    "function_counters", "For each counter, the 1,000 functions that have most of it",
    run_column<FunctionCounterRow>, column<&FunctionCounterRow::counter>("as in `counters`"),
    column<&FunctionCounterRow::module>("as in `functions`"),
    column<&FunctionCounterRow::function>("as in `functions`"), qualifier_column<FunctionCounterRow>,
    column<&FunctionCounterRow::self>("in the function itself, over all threads"),
    column<&FunctionCounterRow::total>("with its callees; recursion counts once"));

}  // namespace headroom
