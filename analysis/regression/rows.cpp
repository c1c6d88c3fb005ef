#include "analysis/regression/rows.hpp"

#include "analysis/base/schema.hpp"

namespace headroom {

const Schema CheckRow::schema = schema_of<CheckRow>(
    "check", "The gate's verdict on each series", column<&CheckRow::series>("what was measured"),
    column<&CheckRow::verdict>("pass, suspect, regression, improvement or unknown"),
    column<&CheckRow::elapsed_s>("s", "median of the repetitions"),
    column<&CheckRow::reference_s>("s", "what it was compared with"),
    column<&CheckRow::change_pct>("%", "slower is positive"),
    column<&CheckRow::limit_pct>("%", "the smallest slowdown that counts"),
    column<&CheckRow::note>("the reason for the verdict"),
    column<&CheckRow::cause>("where the time changed, and what else did"));

const Schema CauseRow::schema = schema_of<CauseRow>(
    "causes", "The parts of the time that changed; they add up to the whole change",
    column<&CauseRow::series>("what was measured"), column<&CauseRow::kind>("as in `lost_time`"),
    column<&CauseRow::part>("the function, or the kind in words"),
    column<&CauseRow::source>("file and lines"),
    column<&CauseRow::before_s>("s", "of the average working thread"),
    column<&CauseRow::after_s>("s", "of the average working thread"),
    column<&CauseRow::change_s>("s", "after_s - before_s"),
    column<&CauseRow::share_pct>("%", "of the whole change"),
    column<&CauseRow::evidence>("what changed in it"));

const Schema ChangeRow::schema = schema_of<ChangeRow>(
    "changes", "What differs around the code", column<&ChangeRow::series>("what was measured"),
    column<&ChangeRow::what>("such as flags or machine"),
    column<&ChangeRow::before>("of flags and settings, only those that differ"),
    column<&ChangeRow::after>("of flags and settings, only those that differ"));

const Schema LevelChangeRow::schema = schema_of<LevelChangeRow>(
    "level_changes", "Where the level of a series changed, with hindsight",
    column<&LevelChangeRow::series>("What was measured"),
    column<&LevelChangeRow::index>("The first row at the new level, from 0"),
    column<&LevelChangeRow::change_pct>("%", "The size of the step; slower is positive"),
    column<&LevelChangeRow::before>("Median since the previous change"),
    column<&LevelChangeRow::after>("Median up to the next change"),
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
    column<&GateVerdictRow::night>("Its file's number, and its date"));

const Schema EntryRow::schema = schema_of<EntryRow>(
    "entry", "What this file adds to its history",
    column<&EntryRow::history_version>("the format of the history"),
    column<&EntryRow::kind>("night, or the decision to accept or pin one"),
    column<&EntryRow::digest>("identifies the night"), column<&EntryRow::store>("the path that was checked"),
    column<&EntryRow::date>("of the night's first run"));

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

}  // namespace headroom
