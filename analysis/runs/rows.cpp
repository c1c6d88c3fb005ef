#include "analysis/runs/rows.hpp"

#include "analysis/base/schema.hpp"

namespace headroom {

const Schema RunRow::schema = schema_of<RunRow>(
    "runs", "The runs, in the order given", run_column<RunRow>,
    column<&RunRow::name>("given as NAME=PATH, or taken from the path"),
    column<&RunRow::source>("the input's format"), column<&RunRow::ranks>("processes launched"),
    column<&RunRow::threads>("working threads of all ranks that were read"),
    column<&RunRow::resources>("what scaling is measured against: `threads`, if all were read"),
    column<&RunRow::doubt>("the code of the diagnostic that puts wall time and waiting in doubt"),
    column<&RunRow::path>("the input, as it was given"));

const Schema SummaryRow::schema = schema_of<SummaryRow>(
    "summary", "The experiment summary", run_column<SummaryRow>,
    column<&SummaryRow::key>("what is described"), column<&SummaryRow::value>("its value"));

const Schema MetricRow::schema =
    schema_of<MetricRow>("metrics", "Figures for the whole of each run", run_column<MetricRow>,
                         column<&MetricRow::metric>("the metric's name; its suffix gives the unit"),
                         column<&MetricRow::value>("headroom's figure"),
                         column<&MetricRow::reported>("the figure that the source tool printed itself"),
                         column<&MetricRow::doubt>("the code of the diagnostic that puts the value in doubt"),
                         column<&MetricRow::reason>("why the value is absent"));

const Schema EventRow::schema = schema_of<EventRow>(
    "events", "All samples in the input, before any filter", run_column<EventRow>,
    column<&EventRow::event>("the sampler's name for it"), column<&EventRow::samples>("their number"),
    column<&EventRow::period_sum>("their summed periods: nanoseconds for a clock, else events"));

}  // namespace headroom
