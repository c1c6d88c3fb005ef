#include "analysis/regression/rows.hpp"

#include "analysis/base/schema.hpp"

namespace headroom {

const Schema CheckRow::schema = schema_of<CheckRow>(
    "check", "The gate's verdict on each series", column<&CheckRow::series>("what was measured"),
    column<&CheckRow::verdict>("pass, suspect, regression, improvement or unknown"),
    column<&CheckRow::elapsed_s>("s", "the total time: the median of the repetitions"),
    column<&CheckRow::reference_s>("s", "what it was compared with"),
    column<&CheckRow::change_pct>("%", "positive if the value rose"),
    column<&CheckRow::limit_pct>("%", "the smallest change for the worse that counts"),
    column<&CheckRow::note>("the reason for the verdict"),
    column<&CheckRow::cause>("where the time changed, and what else did"),
    column<&CheckRow::watch>("the metric, function or figure; empty for the total time"),
    column<&CheckRow::value>("the median of the repetitions, whatever is judged"),
    column<&CheckRow::reference>("what the value was compared with"), column<&CheckRow::unit>("of those two"),
    column<&CheckRow::last_good>("the label of the last night before the change, or else its number"),
    column<&CheckRow::first_bad>("the same for the first night that shows it"),
    column<&CheckRow::also_changed>("unwatched functions and metrics that changed beyond doubt"));

const Schema CauseRow::schema = schema_of<CauseRow>(
    "causes", "The parts of the time that changed; they add up to the whole change",
    column<&CauseRow::series>("what was measured"), column<&CauseRow::kind>("as in `lost_time`"),
    column<&CauseRow::part>("the function, or the kind in words"),
    column<&CauseRow::source>("file and lines"),
    column<&CauseRow::before_s>("s", "of the average working thread"),
    column<&CauseRow::after_s>("s", "of the average working thread"),
    column<&CauseRow::change_s>("s", "after_s - before_s"),
    column<&CauseRow::share_pct>("%", "of the whole change"),
    column<&CauseRow::evidence>("what changed in it"),
    column<&CauseRow::margin_s>("s", "a change of this size could be noise"),
    column<&CauseRow::change>(
        "more or less for a cause; general if all computing changed alike; else noise"));

const Schema UnwatchedRow::schema = schema_of<UnwatchedRow>(
    "unwatched", "Functions and metrics that changed beyond doubt, and that the gate does not judge",
    column<&UnwatchedRow::series>("what was measured"), column<&UnwatchedRow::what>("as --watch takes it"),
    column<&UnwatchedRow::value>("the median of the repetitions"),
    column<&UnwatchedRow::reference>("the median of the earlier nights"),
    column<&UnwatchedRow::unit>("of those two"),
    column<&UnwatchedRow::change_pct>("%", "positive if the value rose"));

const Schema FigureRow::schema = schema_of<FigureRow>(
    "figures", "The program's own figures of merit", run_column<FigureRow>,
    column<&FigureRow::name>("as in the experiment"),
    column<&FigureRow::value>("absent if the run's log did not have it"),
    column<&FigureRow::is_higher_better>("1 if a fall is a regression, and 0 if a rise is"));

const Schema ChangeRow::schema = schema_of<ChangeRow>(
    "changes", "What differs around the code", column<&ChangeRow::series>("what was measured"),
    column<&ChangeRow::what>("such as flags or machine"),
    column<&ChangeRow::before>("of flags and settings, only those that differ"),
    column<&ChangeRow::after>("of flags and settings, only those that differ"));

const Schema LevelChangeRow::schema = schema_of<LevelChangeRow>(
    "level_changes", "Where the level of a series changed, with hindsight",
    column<&LevelChangeRow::series>("What was measured"),
    column<&LevelChangeRow::index>("The first row at the new level, from 0"),
    column<&LevelChangeRow::change_pct>("%", "The size of the step; positive if the values rose"),
    column<&LevelChangeRow::before>("Median since the previous change"),
    column<&LevelChangeRow::after>("Median up to the next change"),
    column<&LevelChangeRow::change>("worse or better"),
    column<&LevelChangeRow::previous_night>("The last at the old level"),
    column<&LevelChangeRow::night>("The first at the new level"),
    column<&LevelChangeRow::cause>("Where the time changed, and what else did"));

const Schema GateVerdictRow::schema = schema_of<GateVerdictRow>(
    "verdicts", "What the gate says of each row, from the earlier ones alone",
    column<&GateVerdictRow::series>("What was measured"),
    column<&GateVerdictRow::index>("The row of the series, from 0"),
    column<&GateVerdictRow::verdict>("pass, suspect, regression, improvement or unknown"),
    column<&GateVerdictRow::value>("The measurement"),
    column<&GateVerdictRow::reference>("What the gate compared it with"),
    column<&GateVerdictRow::level>("The median between two level changes"),
    column<&GateVerdictRow::night>("Its label; in a history folder, with its file's number and its date"),
    column<&GateVerdictRow::note>("Between which nights a regression began"),
    column<&GateVerdictRow::quantity>("What the values are, with their unit"));

const Schema EntryRow::schema = schema_of<EntryRow>(
    "entry", "What this file adds to its history",
    column<&EntryRow::history_version>("the format of the history"),
    column<&EntryRow::kind>("night, or the decision to accept or pin one"),
    column<&EntryRow::digest>("identifies the night"), column<&EntryRow::store>("the path that was checked"),
    column<&EntryRow::date>("of the night's first run"),
    column<&EntryRow::label>("the user's name for the night"));

const Schema TimingRow::schema = schema_of<TimingRow>(
    "timings", "The times that the gate judges", column<&TimingRow::measurement>("equal for repetitions"),
    column<&TimingRow::run>("as in the store"), column<&TimingRow::elapsed_s>("s", "wall time"),
    column<&TimingRow::problem>("why no run counts"),
    column<&TimingRow::configuration>("equal in comparable nights"),
    column<&TimingRow::program>("equal in comparable nights"),
    column<&TimingRow::arguments>("equal in comparable nights"),
    column<&TimingRow::layout>("equal in comparable nights"),
    column<&TimingRow::cpu>("equal in comparable nights"),
    column<&TimingRow::phase>("equal in comparable nights"));

const Schema ReadingRow::schema = schema_of<ReadingRow>(
    "readings", "All that the gate can watch", column<&ReadingRow::measurement>("as in `timings`"),
    column<&ReadingRow::name>("a metric's, function=NAME or figure=NAME"),
    column<&ReadingRow::value>("the median of the repetitions"),
    column<&ReadingRow::least>("of the repetitions, if there are several"),
    column<&ReadingRow::most>("of the repetitions, if there are several"),
    column<&ReadingRow::sample>("the sampling variance of the value, over the value"));

const Schema WatchRow::schema = schema_of<WatchRow>(
    "watches", "What the night was first checked for", column<&WatchRow::name>("as in `readings`"),
    column<&WatchRow::limit_pct>("%", "absent for the usual limit"),
    column<&WatchRow::is_higher_better>("1 if a fall is a regression, and 0 if a rise is"));

}  // namespace headroom
