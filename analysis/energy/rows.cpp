#include "analysis/energy/rows.hpp"

#include "analysis/base/schema.hpp"

namespace headroom {

const Schema EnergyRow::schema = schema_of<EnergyRow>(
    "energy", "The energy of each job step; only a row whose role is `run` is part of its run's figures",
    run_column<EnergyRow>, column<&EnergyRow::job>("the scheduler's id"),
    column<&EnergyRow::step>("4294967291 is the batch script"), column<&EnergyRow::nodes>("that it ran on"),
    column<&EnergyRow::time_s>("s", "of its longest node"),
    column<&EnergyRow::energy_j>("J", "sum over nodes of power x time"),
    column<&EnergyRow::edp_js>("J s", "energy x time"),
    column<&EnergyRow::gflops_per_w>("GFlop/J", "of CPUs and GPUs; 0 where EAR counted no operation"),
    column<&EnergyRow::role>("run; batch, which covers the job's other steps; or other"),
    column<&EnergyRow::app>("EAR's id of the program within the step"), column<&EnergyRow::name>("the job's"),
    column<&EnergyRow::policy>("EAR's"), column<&EnergyRow::gpus>("that drew power, on all nodes"),
    column<&EnergyRow::package_j>("J", "the CPUs' part of the energy"),
    column<&EnergyRow::dram_j>("J", "the memory's"), column<&EnergyRow::gpu_j>("J", "the GPUs'"),
    column<&EnergyRow::node_w>("W", "mean power of a node"),
    column<&EnergyRow::cpu_ghz>("GHz", "mean frequency"), column<&EnergyRow::cpi>("cycles per instruction"),
    column<&EnergyRow::memory_gb_s>("GB/s", "mean of a node"),
    column<&EnergyRow::mpi_pct>("%", "of the time, in MPI"));

const Schema PowerRow::schema = schema_of<PowerRow>(
    "power", "The mean power of a node over time", run_column<PowerRow>,
    column<&PowerRow::begin_s>("s", "since the start of the step"),
    column<&PowerRow::end_s>("s", "since the start of the step"),
    column<&PowerRow::node_w>("W", "the whole node, with the parts that follow"),
    column<&PowerRow::package_w>("W", "its CPUs"), column<&PowerRow::dram_w>("W", "its memory"),
    column<&PowerRow::gpu_w>("W", "its GPUs"));

const Schema EnergyRankingRow::schema = schema_of<EnergyRankingRow>(
    "energy_ranking", "The best run by each measure, among those that have an energy",
    column<&EnergyRankingRow::measure>("fastest, most_frugal, lowest_edp or most_gflops_per_w"),
    run_column<EnergyRankingRow>,
    column<&EnergyRankingRow::value>("its time_s, energy_j, edp_js or gflops_per_w"),
    column<&EnergyRankingRow::lead_pct>("%", "how far the next best run is from that value"));

}  // namespace headroom
