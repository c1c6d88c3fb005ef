#include "analysis/calls/rows.hpp"

#include "analysis/base/schema.hpp"

namespace headroom {

namespace {

constexpr ColumnGroup frame_columns(
    column<&FrameLabel::function>("or loop; [others] stands for nodes too small to list"),
    column<&FrameLabel::module>("base name of the binary"),
    column<&FrameLabel::kind>("function, inlined or loop"),
    column<&FrameLabel::category>("as in configs/categories.toml"));

constexpr ColumnGroup node_columns(
    column<&CallTreeNode::node>("its number in the run; rows are in depth-first order"),
    column<&CallTreeNode::parent>("-1 for none"), column<&CallTreeNode::depth>("from 0"));

constexpr ColumnGroup time_columns(
    column<&FrameTimes::self_pct>("%", "self_s, as a share of all sampled time"),
    column<&FrameTimes::total_s>("s", "with all below it"),
    column<&FrameTimes::total_pct>("%", "total_s, as a share of all sampled time"),
    column<&FrameTimes::spin_s>("s", "the part of total_s that is busy waiting"),
    column<&FrameTimes::overhead_s>("s", "the part that is a runtime's own work"),
    column<&FrameTimes::stack_samples>("the stack samples that self_s rests on"),
    column<&FrameTimes::blocked_s>("s",
                                   "that working threads were blocked in it or below; no part of total_s"),
    column<&FrameTimes::error_s>("s", "the standard error of self_s, if every sample has a stack"));

constexpr auto rank_columns(const char* least) {
  return ColumnGroup(column<&RankBalance::rank_min_s>("s", least),
                     column<&RankBalance::rank_mean_s>("s", "the same on the mean rank"),
                     column<&RankBalance::rank_max_s>("s", "the same on the rank that has most"),
                     column<&RankBalance::slowest_rank>("the rank that has most; of several, the lowest"));
}

constexpr auto self_rank_columns =
    rank_columns("self_s (exclusive time) on the rank that has least; a rank without any counts as 0");

}  // namespace

const Schema FunctionRow::schema = schema_of<FunctionRow>(
    "functions", "Time by the ELF symbol of the sampled instruction", run_column<FunctionRow>,
    column<&FunctionRow::module>("base name of the binary"),
    column<&FunctionRow::function>("demangled, without parameters; its address if it has no name"),
    column<&FunctionRow::samples>("in its own instructions"),
    column<&FunctionRow::self_s>("s", "in its own instructions, over all threads"),
    column<&FunctionRow::self_pct>("%", "self_s, as a share of all sampled time"),
    column<&FunctionRow::total_s>("s", "with its callees"),
    column<&FunctionRow::total_pct>("%", "total_s, as a share of all sampled time"),
    column<&FunctionRow::spin_s>("s", "the part of self_s that is busy waiting"),
    column<&FunctionRow::overhead_s>("s", "the part that is a runtime's own work"),
    column<&FunctionRow::category>("as in configs/categories.toml"),
    column<&FunctionRow::source>("file and lines"), column<&FunctionRow::symbol>("mangled"),
    column<&FunctionRow::build_id>("of the module"), qualifier_column<FunctionRow>,
    column<&FunctionRow::file>(
        "that defines it, as compiled; without debug information, as the symbol table says"),
    self_rank_columns,
    column<&FunctionRow::kernel_s>("s", "in the kernel, with it as the innermost function of user code"),
    column<&FunctionRow::blocked_s>("s", "the same for blocked working threads; no part of total_s"),
    column<&FunctionRow::error_s>("s", "the standard error of self_s"));

const Schema FunctionRankRow::schema = schema_of<FunctionRankRow>(
    "function_ranks", "The hot functions' own time on each rank: up to 20 functions and 50,000 rows a run",
    run_column<FunctionRankRow>, column<&FunctionRankRow::module>("as in `functions`"),
    column<&FunctionRankRow::function>("as in `functions`"), qualifier_column<FunctionRankRow>,
    column<&FunctionRankRow::rank>("as in `threads`"),
    column<&FunctionRankRow::self_s>("s", "in its own instructions, over the threads of this rank"));

const Schema LineRow::schema = schema_of<LineRow>(
    "lines", "Time by source line, inlined code included; lines with under 0.01% are left out",
    run_column<LineRow>, column<&LineRow::module>("as in `functions`"),
    column<&LineRow::function>("that holds the machine code"),
    column<&LineRow::file>("the source file's path as compiled"), column<&LineRow::line>("in that file"),
    column<&LineRow::samples>("on its instructions"),
    column<&LineRow::self_s>("s", "in its instructions, over all threads"),
    column<&LineRow::self_pct>("%", "self_s, as a share of all sampled time"),
    column<&LineRow::inlined_function>("the function that the line is in, if that was inlined"),
    column<&LineRow::outer_line>("the line of `function` itself: for inlined code, that of the call"),
    column<&LineRow::outer_file>("the file of that line"), column<&LineRow::symbol>("`function`, mangled"),
    qualifier_column<LineRow>);

const Schema InstructionRow::schema = schema_of<InstructionRow>(
    "instructions", "The instructions of the ten hottest functions of user code", run_column<InstructionRow>,
    column<&InstructionRow::module>("as in `functions`"),
    column<&InstructionRow::function>("as in `functions`"),
    column<&InstructionRow::address>("ELF address, in hex"),
    column<&InstructionRow::instruction>("disassembled"),
    column<&InstructionRow::samples>("they tend to land on the instruction after a slow one"),
    column<&InstructionRow::self_s>("s", "of its samples, over all threads"),
    column<&InstructionRow::source>("file and line"),
    column<&InstructionRow::inlined_function>("the function that the line is in, if that was inlined"),
    column<&InstructionRow::symbol>("`function`, mangled"), qualifier_column<InstructionRow>);

const Schema SourceRow::schema =
    schema_of<SourceRow>("sources", "Source text of the hottest functions, loops and lines",
                         run_column<SourceRow>, column<&SourceRow::file>("as in `loops`"),
                         column<&SourceRow::line>("from 1"), column<&SourceRow::text>("cut at 240 bytes"));

const Schema CategoryRow::schema =
    schema_of<CategoryRow>("categories", "Sampled time by kind of code", run_column<CategoryRow>,
                           column<&CategoryRow::category>("as in configs/categories.toml"),
                           column<&CategoryRow::coverage_pct>("%", "share of all sampled time"),
                           column<&CategoryRow::time_s>("s", "that share of the profiled time"),
                           column<&CategoryRow::cpu_s>("s", "summed over all threads"));

const Schema CompileOptionsRow::schema = schema_of<CompileOptionsRow>(
    "compile_options", "How the sampled user code was compiled", run_column<CompileOptionsRow>,
    column<&CompileOptionsRow::module>("base name of the binary"),
    column<&CompileOptionsRow::file>("the compile unit"),
    column<&CompileOptionsRow::coverage_pct>("%", "its share of all sampled time"),
    column<&CompileOptionsRow::score_pct>("%", "as in the metric compile_options_pct"),
    column<&CompileOptionsRow::is_optimised>("0 if its flags show less than -O2"),
    column<&CompileOptionsRow::issues>("what is missing, separated by semicolons"),
    column<&CompileOptionsRow::compiler>("name and version"),
    column<&CompileOptionsRow::flags>("as the binary records them"),
    column<&CompileOptionsRow::level>("of optimisation, from the flags or else the instructions"));

const Schema LibraryCallRow::schema = schema_of<LibraryCallRow>(
    "library_calls", "Computing time in libraries, by the line of own code that calls them; the 100 largest",
    run_column<LibraryCallRow>,
    column<&LibraryCallRow::kind>("math for functions such as pow and exp, and otherwise library"),
    column<&LibraryCallRow::library>("the module that holds hottest_function"),
    column<&LibraryCallRow::call>("the function that is called"),
    column<&LibraryCallRow::module>("of the caller; absent if the stacks show none"),
    column<&LibraryCallRow::function>("the caller, as in `functions`"),
    column<&LibraryCallRow::source>("file and line of the call"),
    column<&LibraryCallRow::place>("the same in words, with any inlined functions"),
    column<&LibraryCallRow::hottest_function>("where most of the time is"),
    column<&LibraryCallRow::time_s>("s", "over all threads"),
    column<&LibraryCallRow::time_pct>("%", "time_s, as a share of all sampled time"),
    column<&LibraryCallRow::elapsed_pct>("%", "on the thread that has most, of the elapsed time"),
    column<&LibraryCallRow::exponent>("of a call to pow, if it is a constant"));

const Schema SerialCodeRow::schema = schema_of<SerialCodeRow>(
    "serial_code", "Computing time outside OpenMP regions, by the outermost loop that forks none",
    run_column<SerialCodeRow>, column<&SerialCodeRow::module>("as in `functions`"),
    column<&SerialCodeRow::function>("that holds the loop; without a loop, the innermost one of own code"),
    column<&SerialCodeRow::source>("file and lines of its longest such loop"),
    column<&SerialCodeRow::place>("the same in words, with any inlined function"),
    column<&SerialCodeRow::hottest_function>("the function of own code in which most of the time is"),
    column<&SerialCodeRow::seconds>("s", "on the mean rank"));

const Schema AtomicRow::schema = schema_of<AtomicRow>(
    "atomics", "The time of hot functions in atomic instructions", run_column<AtomicRow>,
    column<&AtomicRow::module>("as in `functions`"), column<&AtomicRow::function>("as in `functions`"),
    column<&AtomicRow::place>("the line with most of it, in words"),
    column<&AtomicRow::time_s>("s", "over all threads"));

const Schema TopDownRow::schema = schema_of<TopDownRow>(
    "top_down", "The call tree, from the outermost function inwards", run_column<TopDownRow>, node_columns,
    frame_columns, column<&TopDownRow::self_s>("s", "in the node itself"), time_columns,
    rank_columns("total_s (inclusive time) on the rank that has least; a rank without any counts as 0"));

const Schema BottomUpRow::schema = schema_of<BottomUpRow>(
    "bottom_up", "Each function's own time, split by its callers, their callers, and so on",
    run_column<BottomUpRow>, node_columns, frame_columns,
    column<&BottomUpRow::self_s>("s", "of the function at the root, when called through this node"),
    column<&BottomUpRow::self_pct>("%", "self_s, as a share of all sampled time"),
    column<&BottomUpRow::spin_s>("s", "the part of self_s that is busy waiting"),
    column<&BottomUpRow::overhead_s>("s", "the part that is a runtime's own work"), self_rank_columns,
    column<&BottomUpRow::blocked_s>("s", "like self_s, for blocked working threads"));

const Schema HotspotRow::schema = schema_of<HotspotRow>(
    "hotspots", "Time by frame under the attribution modes; recursion counts once", run_column<HotspotRow>,
    frame_columns, column<&HotspotRow::self_s>("s", "in the frame itself"), time_columns, self_rank_columns);

const Schema CallRow::schema = schema_of<CallRow>(
    "calls", "Callers and callees; a call counts once in a stack", run_column<CallRow>,
    column<&CallRow::caller>("as in `hotspots`"), column<&CallRow::callee>("as in `hotspots`"),
    column<&CallRow::total_s>("s", "in the callee and below it, when called from there"),
    column<&CallRow::total_pct>("%", "total_s, as a share of all sampled time"),
    column<&CallRow::caller_module>("its module"), column<&CallRow::callee_module>("its module"));

const Schema StackRow::schema = schema_of<StackRow>(
    "stacks", "The 200 heaviest call stacks", run_column<StackRow>,
    column<&StackRow::function>("the innermost frame"), column<&StackRow::module>("its module"),
    column<&StackRow::self_s>("s", "with exactly this stack"),
    column<&StackRow::self_pct>("%", "self_s, as a share of all sampled time"),
    column<&StackRow::callers>("the other frames, innermost first, separated by ' <- '"));

const Schema MatchedFunctionRow::schema = schema_of<MatchedFunctionRow>(
    "matched_functions", "Functions side by side; a compiler's clones of one function are summed",
    column<&MatchedFunctionRow::match>("equal for the rows of one item; 0 is the hottest"),
    run_column<MatchedFunctionRow>, column<&MatchedFunctionRow::module>("in this run"),
    column<&MatchedFunctionRow::function>("in this run"), column<&MatchedFunctionRow::source>("in this run"),
    column<&MatchedFunctionRow::samples>("in its own instructions"),
    column<&MatchedFunctionRow::self_s>("s", "as in `functions`"),
    column<&MatchedFunctionRow::self_pct>("%", "as in `functions`"),
    column<&MatchedFunctionRow::total_pct>("%", "as in `functions`, of the largest clone"),
    qualifier_column<MatchedFunctionRow>);

const Schema DifferenceRow::schema = schema_of<DifferenceRow>(
    "differences", "Own CPU time against r0: the 500 largest changes of each kind", run_column<DifferenceRow>,
    column<&DifferenceRow::kind>("function or path"), column<&DifferenceRow::module>("of the function"),
    column<&DifferenceRow::function>("for a path, its innermost"),
    column<&DifferenceRow::reference_s>("s", "in r0, over all threads"),
    column<&DifferenceRow::self_s>("s", "in this run"),
    column<&DifferenceRow::change_s>("s", "self_s - reference_s"),
    column<&DifferenceRow::margin_s>("s", "three standard errors of sampling"),
    column<&DifferenceRow::change>("more or less if it is beyond the margin, else noise"),
    column<&DifferenceRow::callers>("of a path, innermost first, separated by ' <- '"));

const Schema ExportedRow::schema = schema_of<ExportedRow>(
    "exported_rows", "The rows of a VTune report that is not grouped by function", run_column<ExportedRow>,
    column<&ExportedRow::grouping>("such as package or source line"), column<&ExportedRow::name>("the row's"),
    column<&ExportedRow::cpu_s>("s", "over all threads"));

}  // namespace headroom
