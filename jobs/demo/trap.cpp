// The demo: a cloud of ions in a rippled trap, integrated with velocity Verlet. Each rank moves a block of
// the ions, and its threads share that block. The answer is right if the energy is conserved.
//
//   mpicxx -O3 -g -fopenmp trap.cpp -o headroom-demo
//   headroom-demo [IONS [STEPS]]
//
// Each kernel leaves another kind of headroom:
//   add_repulsion     vectorised, but only for the baseline instruction set
//   add_trap_force    spends its time in libm
//   repulsion_energy  scalar, and its triangle of pairs is shared unevenly among ranks and threads

#include <mpi.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

namespace {

constexpr double time_step = 0.004;
constexpr double softening_squared = 0.04;
constexpr std::size_t ripple_count = 64;
constexpr double ripple_depth = 0.002;
constexpr int steps_between_checks = 2;
constexpr double tolerated_drift = 1e-4;

struct Vectors {
  explicit Vectors(std::size_t count) : x(count), y(count), z(count) {}
  std::size_t size() const { return x.size(); }

  std::vector<double> x, y, z;
};

struct Block {
  std::size_t begin, end;
};

Block part_of(Block whole, int part, int parts) {
  const auto edge = [&](int index) {
    return whole.begin +
           (whole.end - whole.begin) * static_cast<std::size_t>(index) / static_cast<std::size_t>(parts);
  };
  return {edge(part), edge(part + 1)};
}

Vectors random_vectors(std::size_t count, double extent, unsigned seed) {
  std::mt19937 engine(seed);
  std::uniform_real_distribution<double> coordinate(-extent, extent);
  Vectors vectors(count);
  for (auto* axis : {&vectors.x, &vectors.y, &vectors.z}) {
    for (double& value : *axis) value = coordinate(engine);
  }
  return vectors;
}

/// All ions have mass 1, and each pair has the energy coupling / distance^2.
struct Cloud {
  explicit Cloud(std::size_t ions)
      : position(random_vectors(ions, 1, 1)),
        velocity(ions),
        force(ions),
        ripples(random_vectors(ripple_count, 6, 2)),
        coupling(1 / static_cast<double>(ions)) {}

  Vectors position, velocity, force;
  Vectors ripples;  ///< wave vectors
  double coupling;
};

/// The inner loop runs over the ions that feel the force, so it holds no sum whose order must be kept.
[[gnu::noinline]] void add_repulsion(const Cloud& cloud, Block block, double* __restrict force_x,
                                     double* __restrict force_y, double* __restrict force_z) {
  const Vectors& at = cloud.position;
  for (std::size_t source = 0; source < at.size(); ++source) {
    for (std::size_t ion = block.begin; ion < block.end; ++ion) {
      const double dx = at.x[ion] - at.x[source];
      const double dy = at.y[ion] - at.y[source];
      const double dz = at.z[ion] - at.z[source];
      const double squared = dx * dx + dy * dy + dz * dz + softening_squared;
      const double strength = 2 * cloud.coupling / (squared * squared);
      force_x[ion] += strength * dx;
      force_y[ion] += strength * dy;
      force_z[ion] += strength * dz;
    }
  }
}

double phase(const Cloud& cloud, std::size_t ion, std::size_t ripple) {
  const Vectors& at = cloud.position;
  const Vectors& wave = cloud.ripples;
  return wave.x[ripple] * at.x[ion] + wave.y[ripple] * at.y[ion] + wave.z[ripple] * at.z[ion];
}

/// The trap's potential is r^2 / 2 + depth * sum of cos(phase).
[[gnu::noinline]] void add_trap_force(Cloud& cloud, Block block) {
  for (std::size_t ion = block.begin; ion < block.end; ++ion) {
    cloud.force.x[ion] -= cloud.position.x[ion];
    cloud.force.y[ion] -= cloud.position.y[ion];
    cloud.force.z[ion] -= cloud.position.z[ion];
    for (std::size_t ripple = 0; ripple < cloud.ripples.size(); ++ripple) {
      const double slope = ripple_depth * std::sin(phase(cloud, ion, ripple));
      cloud.force.x[ion] += slope * cloud.ripples.x[ripple];
      cloud.force.y[ion] += slope * cloud.ripples.y[ripple];
      cloud.force.z[ion] += slope * cloud.ripples.z[ripple];
    }
  }
}

[[gnu::noinline]] void compute_forces(Cloud& cloud, Block block) {
  Vectors& force = cloud.force;
  for (auto* axis : {&force.x, &force.y, &force.z}) std::fill(axis->begin(), axis->end(), 0.0);
#pragma omp parallel
  {
    const Block share = part_of(block, omp_get_thread_num(), omp_get_num_threads());
    add_repulsion(cloud, share, force.x.data(), force.y.data(), force.z.data());
    add_trap_force(cloud, share);
  }
}

[[gnu::noinline]] double repulsion_energy(const Cloud& cloud, Block block) {
  const Vectors& at = cloud.position;
  double energy = 0;
#pragma omp parallel for schedule(static) reduction(+ : energy)
  for (std::size_t ion = block.begin; ion < block.end; ++ion) {
    for (std::size_t other = 0; other < ion; ++other) {
      const double dx = at.x[ion] - at.x[other];
      const double dy = at.y[ion] - at.y[other];
      const double dz = at.z[ion] - at.z[other];
      energy += cloud.coupling / (dx * dx + dy * dy + dz * dz + softening_squared);
    }
  }
  return energy;
}

/// Serial: the other threads wait meanwhile.
[[gnu::noinline]] double kinetic_and_trap_energy(const Cloud& cloud, Block block) {
  const auto squared = [](const Vectors& vectors, std::size_t ion) {
    return vectors.x[ion] * vectors.x[ion] + vectors.y[ion] * vectors.y[ion] +
           vectors.z[ion] * vectors.z[ion];
  };
  double energy = 0;
  for (std::size_t ion = block.begin; ion < block.end; ++ion) {
    energy += (squared(cloud.velocity, ion) + squared(cloud.position, ion)) / 2;
    for (std::size_t ripple = 0; ripple < cloud.ripples.size(); ++ripple) {
      energy += ripple_depth * std::cos(phase(cloud, ion, ripple));
    }
  }
  return energy;
}

double total_energy(const Cloud& cloud, Block block) {
  double energy = repulsion_energy(cloud, block) + kinetic_and_trap_energy(cloud, block);
  MPI_Allreduce(MPI_IN_PLACE, &energy, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return energy;
}

void advance(Vectors& value, const Vectors& rate, double duration, Block block) {
  for (std::size_t ion = block.begin; ion < block.end; ++ion) {
    value.x[ion] += duration * rate.x[ion];
    value.y[ion] += duration * rate.y[ion];
    value.z[ion] += duration * rate.z[ion];
  }
}

void share_positions(Vectors& position, int ranks) {
  std::vector<int> begins, counts;
  for (int rank = 0; rank < ranks; ++rank) {
    const Block block = part_of({0, position.size()}, rank, ranks);
    begins.push_back(static_cast<int>(block.begin));
    counts.push_back(static_cast<int>(block.end - block.begin));
  }
  for (auto* axis : {&position.x, &position.y, &position.z}) {
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DOUBLE, axis->data(), counts.data(), begins.data(), MPI_DOUBLE,
                   MPI_COMM_WORLD);
  }
}

/// Returns the largest relative drift of the energy.
[[gnu::noinline]] double simulate(std::size_t ions, long steps, int rank, int ranks) {
  Cloud cloud(ions);
  const Block block = part_of({0, ions}, rank, ranks);
  const double initial_energy = total_energy(cloud, block);
  double worst_drift = 0;
  compute_forces(cloud, block);
  for (long step = 1; step <= steps; ++step) {
    advance(cloud.velocity, cloud.force, time_step / 2, block);
    advance(cloud.position, cloud.velocity, time_step, block);
    share_positions(cloud.position, ranks);
    compute_forces(cloud, block);
    advance(cloud.velocity, cloud.force, time_step / 2, block);
    if (step % steps_between_checks == 0 || step == steps) {
      const double drift = std::abs(total_energy(cloud, block) / initial_energy - 1);
      if (!(drift <= worst_drift)) worst_drift = drift;  // NaN too
    }
  }
  return worst_drift;
}

}  // namespace

int main(int argc, char** argv) {
  const long ions = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 3072;
  const long steps = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 150;
  if (argc > 3 || ions < 1 || steps < 1) {
    std::fputs("usage: headroom-demo [IONS [STEPS]]\n", stderr);
    return 2;
  }
  int thread_support = 0, rank = 0, ranks = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &thread_support);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  const double start_s = MPI_Wtime();
  const double drift = simulate(static_cast<std::size_t>(ions), steps, rank, ranks);
  const bool is_right = drift < tolerated_drift;
  if (rank == 0) {
    std::printf("%ld ions, %ld steps on %dx%d: %.3f s, energy drift %.1e, %s\n", ions, steps, ranks,
                omp_get_max_threads(), MPI_Wtime() - start_s, drift, is_right ? "correct" : "WRONG");
  }
  MPI_Finalize();
  return is_right ? 0 : 1;
}
