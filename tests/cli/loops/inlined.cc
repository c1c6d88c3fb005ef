// The tests find lines by the tags in the comments.
namespace solver {

#define INLINE __attribute__((always_inline)) inline

INLINE double weight(double x) { return ((x * 0.5 + 1) * x + 2) * x / (x + 3); }

INLINE void smooth(long n, double* values) {
  for (long i = 0; i < n; ++i) {    // loop
    values[i] = weight(values[i]);  // loop body
  }
}

INLINE void cycle(long n, double* values) { smooth(n, values); }  // inner_call

void solve(long n, double* values) {
  cycle(n, values);  // outer_call
}

}  // namespace solver
