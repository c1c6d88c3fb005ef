#include "analysis/threads/rows.hpp"

#include "analysis/base/schema.hpp"

namespace headroom {

const Schema ThreadRow::schema = schema_of<ThreadRow>(
    "threads", "Every thread, working or not", run_column<ThreadRow>,
    column<&ThreadRow::rank>("its MPI rank"), column<&ThreadRow::tid>("its thread id"),
    column<&ThreadRow::is_working>(
        "1 if it has at least 1% of the CPU time of its rank's busiest thread; in a recording, it also needs "
        "five samples or a quarter of that time, and must be no progress thread of MPI or driver. Short "
        "threads that follow each other count together, and so do I/O and sleep that hold the rank up"),
    column<&ThreadRow::is_driver>("1 if it prepares or hands out work, and waits while that is done"),
    column<&ThreadRow::samples>("of the event that weighs the profile"),
    column<&ThreadRow::cpu_s>("s", "sampled CPU time"),
    column<&ThreadRow::work_s>("s", "the part of cpu_s outside the MPI, OpenMP and pthread libraries"),
    column<&ThreadRow::mpi_s>("s", "the part in MPI"),
    column<&ThreadRow::spin_s>("s", "the part of cpu_s that is busy waiting"),
    column<&ThreadRow::overhead_s>("s", "the part that is a runtime's own work"),
    column<&ThreadRow::system_s>("s", "in the kernel, whether sampled or not"),
    column<&ThreadRow::wait_s>("s", "blocked"),
    column<&ThreadRow::preempted_s>("s", "ready to run, without a CPU"),
    column<&ThreadRow::waits>("how often it blocked"),
    column<&ThreadRow::kernel_s>("s",
                                 "the part of cpu_s in the kernel; absent if only user mode was sampled"));

const Schema WallTimeRow::schema = schema_of<WallTimeRow>(
    "wall_time", "The mean working thread's time by kind; it adds up to elapsed_s", run_column<WallTimeRow>,
    column<&WallTimeRow::kind>(
        "compute, kernel, mpi, openmp, gpu, io, locks, sleep, preempted, idle, paused or unknown"),
    column<&WallTimeRow::seconds>("s", "of the mean working thread"),
    column<&WallTimeRow::pct>("%", "of elapsed_s"));

const Schema WallPlaceRow::schema = schema_of<WallPlaceRow>(
    "wall_places", "The functions that cause the wall time that is not computing; the 200 largest",
    run_column<WallPlaceRow>,
    column<&WallPlaceRow::kind>(
        "as in `wall_time`; system_calls and page_faults are parts of its kernel, and "
        "memory and string of its compute"),
    column<&WallPlaceRow::module>("as in `functions`"),
    column<&WallPlaceRow::function>("the innermost function of user code, or else the sampled one"),
    column<&WallPlaceRow::source>("file and line in it that causes most"),
    column<&WallPlaceRow::call>("what it calls there; absent if the path has no user code"),
    column<&WallPlaceRow::seconds>("s", "of the mean working thread"),
    column<&WallPlaceRow::pct>("%", "of elapsed_s"),
    column<&WallPlaceRow::blocked_s>("s", "the part of `seconds` off the CPU"),
    column<&WallPlaceRow::longest_s>("s", "on the thread that has most"),
    column<&WallPlaceRow::place>("the line in words, within any inlined functions of own code"));

const Schema CpuUseRow::schema =
    schema_of<CpuUseRow>("cpu_use", "CPU time by what it was spent on", run_column<CpuUseRow>,
                         column<&CpuUseRow::use>("as in configs/spin.toml"),
                         column<&CpuUseRow::cpu_s>("s", "summed over all threads"));

const Schema CpuUsageRow::schema = schema_of<CpuUsageRow>(
    "cpu_usage", "Elapsed time by the number of CPUs that did effective work at once",
    run_column<CpuUsageRow>, column<&CpuUsageRow::level>("CPUs, rounded"),
    column<&CpuUsageRow::elapsed_s>("s", "time at that level"),
    column<&CpuUsageRow::class_>("idle, poor, ok, ideal or over; absent if the allocation is unknown"),
    column<&CpuUsageRow::cpus>("the allocation that the class is measured against"));

const Schema EffectiveUsageRow::schema = schema_of<EffectiveUsageRow>(
    "effective_usage", "Effective CPU time by the class of CPU usage in which it was spent",
    run_column<EffectiveUsageRow>, column<&EffectiveUsageRow::class_>("as in `cpu_usage`"),
    column<&EffectiveUsageRow::effective_s>("s", "over all threads"));

const Schema ActivityRow::schema = schema_of<ActivityRow>(
    "timeline", "What each working thread did over time; equal neighbouring bins are joined",
    run_column<ActivityRow>,
    column<&ActivityRow::track>("a thread; above 1,024 threads, a rank or a few ranks"),
    column<&ActivityRow::rank>("the track's first rank"),
    column<&ActivityRow::tid>("in a trace, its number in its rank, from 1; absent for several threads"),
    column<&ActivityRow::begin_s>("s", "from the start of the run"),
    column<&ActivityRow::end_s>("s", "from the start of the run"),
    column<&ActivityRow::work_pct>("%", "effective time, to the nearest 5% from samples, and else 1%"),
    column<&ActivityRow::mpi_pct>("%", "in MPI"),
    column<&ActivityRow::spin_pct>("%", "spin and overhead outside MPI"),
    column<&ActivityRow::wait_pct>("%", "blocked, preempted, idle, or on a CPU without samples"),
    column<&ActivityRow::call>("the MPI function that takes longest here, if the probe or a trace saw it"),
    column<&ActivityRow::function>(
        "the innermost function of user code, or else the sampled one, that takes longest here"));

const Schema TimelineUsageRow::schema = schema_of<TimelineUsageRow>(
    "timeline_usage", "The CPU usage of the whole job over time", run_column<TimelineUsageRow>,
    column<&TimelineUsageRow::begin_s>("s", "from the start of the run"),
    column<&TimelineUsageRow::end_s>("s", "from the start of the run"),
    column<&TimelineUsageRow::effective_cpus>(
        "the effective time of the working threads over the bin's width"));

const Schema IntervalRow::schema = schema_of<IntervalRow>(
    "intervals", "The longest single tasks, kernels and copies", run_column<IntervalRow>,
    column<&IntervalRow::track>("a thread or a GPU"), column<&IntervalRow::rank>("absent for a GPU"),
    column<&IntervalRow::tid>("absent for a GPU"), column<&IntervalRow::name>("what ran"),
    column<&IntervalRow::begin_s>("s", "from the start of the run"),
    column<&IntervalRow::end_s>("s", "from the start of the run"));

const Schema WaitRow::schema = schema_of<WaitRow>(
    "waits", "Calls that waited, by their stack; sums over threads and ranks", run_column<WaitRow>,
    column<&WaitRow::function>("that was called"),
    column<&WaitRow::caller>("the innermost function of user code"),
    column<&WaitRow::source>("file and line of its call"),
    column<&WaitRow::count>("of calls; for a lock, those that found it taken"),
    column<&WaitRow::wait_s>("s", "in the calls"), column<&WaitRow::longest_s>("s", "of one call"),
    column<&WaitRow::callers>("innermost first"));

const Schema CreationRow::schema = schema_of<CreationRow>(
    "creations", "Where threads and locks were created; sums over ranks", run_column<CreationRow>,
    column<&CreationRow::kind>("thread or lock"), column<&CreationRow::function>("that was called"),
    column<&CreationRow::caller>("the innermost function of user code"),
    column<&CreationRow::source>("file and line of its call"), column<&CreationRow::count>("how many"),
    column<&CreationRow::callers>("innermost first"));

const Schema IttTaskRow::schema = schema_of<IttTaskRow>(
    "itt_tasks", "The tasks that the program marks through the ITT API; sums over threads and ranks",
    run_column<IttTaskRow>, column<&IttTaskRow::domain>("as the program names it"),
    column<&IttTaskRow::task>("as the program names it"), column<&IttTaskRow::count>("of those that ended"),
    column<&IttTaskRow::time_s>("s", "from begin to end, with nested tasks"),
    column<&IttTaskRow::shortest_s>("s", "of one"), column<&IttTaskRow::longest_s>("s", "of one"));

const Schema IttFrameRow::schema = schema_of<IttFrameRow>(
    "itt_frames", "The frames that the program marks through the ITT API; sums over ranks",
    run_column<IttFrameRow>, column<&IttFrameRow::domain>("as the program names it"),
    column<&IttFrameRow::frames>("their number"), column<&IttFrameRow::time_s>("s", "their sum"),
    column<&IttFrameRow::frames_per_s>("frames / time_s"),
    column<&IttFrameRow::slow>("frames below the first threshold"),
    column<&IttFrameRow::good>("frames from the first threshold"),
    column<&IttFrameRow::fast>("frames from the second threshold"));

const Schema FrameRateRow::schema = schema_of<FrameRateRow>(
    "frame_rates", "Frames by their rate, which is 1 / their duration", run_column<FrameRateRow>,
    column<&FrameRateRow::domain>("as the program names it"), column<&FrameRateRow::from_per_s>("inclusive"),
    column<&FrameRateRow::to_per_s>("exclusive; absent for the last bin"),
    column<&FrameRateRow::frames>("in the bin"), column<&FrameRateRow::class_>("slow, good or fast"));

}  // namespace headroom
