#pragma once

#include <optional>
#include <vector>

#include "analysis/mpi/rows.hpp"

// The grids of ranks on which programs exchange halos.

namespace headroom {

inline constexpr int most_grid_dimensions = 3;

/// The ranks along each axis, the longest first, and as equal as MPI_Dims_create makes them.
Integers balanced_grid(std::int64_t ranks, int dimensions);

/// What a rank at the end of an axis does.
enum class GridEnds {
  open,      ///< it has no neighbour there
  distinct,  ///< it wraps around, and counts a neighbour on both sides once; also an inner rank of an open
             ///< grid
  wrapped,   ///< it wraps around, unless it would meet itself
  always,    ///< it wraps around, also to itself
};

/// Whether a rank's part keeps its size, or is its share of a cube of volume 1.
enum class PartSize { fixed, shrinking };

/// The area of the faces across one axis at which the mean rank has a neighbour.
double face_area(const Integers& grid, std::size_t axis, GridEnds ends, PartSize size);

/// The volume of the mean rank's halo with its edges and corners, over its width. A width of 0 gives the area
/// of all faces. A width of 1 around a fixed part gives the number of all neighbours, such as 26.
double halo_volume(const Integers& grid, double width, GridEnds ends, PartSize size);

struct GridShape {
  int dimensions = 0;               ///< 0 if they are not known
  std::optional<bool> is_periodic;  ///< unknown while no axis has three ranks
};

/// The balanced grid of the fewest dimensions on which nearly all bytes go to neighbours, if there is one.
GridShape grid_of_messages(const std::vector<MpiPairRow>& pairs, std::int64_t ranks);

}  // namespace headroom
