/* KERNEL(name, element type, arrays used, index: none, near or random). Each array has n elements.
   Every third kernel is held out: the model is never adjusted to it. */
#include <math.h>
#include <stdint.h>

#define KERNEL(name, T, arrays, index_kind) \
  double name(long n, T *restrict a, T *restrict b, T *restrict c, T *restrict d, const int *restrict index)
/* The compiler must check at run time that these arrays do not overlap. */
#define UNRESTRICTED_KERNEL(name, T, arrays, index_kind) \
  double name(long n, T *a, T *b, T *c, T *d, const int *index)
#define EACH(i) for (long i = 0; i < n; i++)

/* Values that the compiler cannot know. */
volatile long three = 3, five = 5, six = 6, twelve = 12, twenty = 20;
volatile double factor = 1.0009765;

static long side(long n) { return (long)sqrt((double)n); }

/* Streams */
KERNEL(triad, double, 3, none) { EACH(i) a[i] = b[i] + 3.0 * c[i]; return 0; }
KERNEL(scale_f, float, 2, none) { EACH(i) a[i] = 1.5f * b[i]; return 0; }
KERNEL(quad, double, 4, none) { EACH(i) a[i] = b[i] + c[i] * d[i]; return 0; }
UNRESTRICTED_KERNEL(axpy, double, 2, none) { EACH(i) a[i] += 1e-3 * b[i]; return 0; }
KERNEL(polynomial, double, 2, none) {
  EACH(i) { double x = b[i]; a[i] = 1 + x * (.5 + x * (.3 + x * (.2 + x * (.1 + x * (.05 + x * .01))))); }
  return 0;
}
UNRESTRICTED_KERNEL(lerp_f, float, 4, none) { EACH(i) a[i] = b[i] + d[i] * (c[i] - b[i]); return 0; }
KERNEL(ramp, double, 1, none) { for (int i = 0; i < (int)n; i++) a[i] = 0.25 * i + 1; return 0; }
KERNEL(backwards, double, 2, none) { EACH(i) a[i] = 2 * b[n - 1 - i]; return 0; }
KERNEL(rotate, double, 2, none) {
  EACH(i) { double x = a[i], y = b[i]; a[i] = .8 * x - .6 * y; b[i] = .6 * x + .8 * y; }
  return 0;
}

/* Reductions */
KERNEL(sum, double, 1, none) { double s = 0; EACH(i) s += a[i]; return s; }
KERNEL(dot_f, float, 2, none) { float s = 0; EACH(i) s += a[i] * b[i]; return s; }
KERNEL(distance, double, 2, none) { double s = 0; EACH(i) s += (a[i] - b[i]) * (a[i] - b[i]); return s; }
KERNEL(dot, double, 2, none) { double s = 0; EACH(i) s += a[i] * b[i]; return s; }
KERNEL(largest, double, 1, none) { double m = 0; EACH(i) m = a[i] > m ? a[i] : m; return m; }
KERNEL(moments_f, float, 1, none) {
  float s = 0, q = 0;
  EACH(i) { s += a[i]; q += a[i] * a[i]; }
  return s + q;
}

/* Stencils and matrices */
KERNEL(three_point, double, 2, none) {
  for (long i = 1; i < n - 1; i++) a[i] = .25 * b[i - 1] + .5 * b[i] + .25 * b[i + 1];
  return 0;
}
KERNEL(five_point, double, 2, none) {
  long m = side(n);
  for (long j = 1; j < m - 1; j++)
    for (long i = j * m + 1; i < j * m + m - 1; i++) a[i] = .25 * (b[i - 1] + b[i + 1] + b[i - m] + b[i + m]);
  return 0;
}
KERNEL(filter_f, float, 2, none) {
  for (long i = 0; i < n - 4; i++)
    a[i] = .1f * b[i] + .2f * b[i + 1] + .4f * b[i + 2] + .25f * b[i + 3] + .05f * b[i + 4];
  return 0;
}
KERNEL(matrix_vector, double, 1, none) {
  long m = side(n) - 2;
  double *x = a + m * m, *y = x + m;
  for (long j = 0; j < m; j++) {
    double s = 0;
    for (long i = 0; i < m; i++) s += a[j * m + i] * x[i];
    y[j] = s;
  }
  return 0;
}

/* Strides */
KERNEL(every_other, double, 2, none) { for (long i = 0; i < n; i += 2) a[i] = 2 * b[i] + 1; return 0; }
KERNEL(lengths, double, 1, none) {
  double s = 0;
  for (long i = 0; i + 2 < n; i += 3) s += sqrt(a[i] * a[i] + a[i + 1] * a[i + 1] + a[i + 2] * a[i + 2]);
  return s;
}
KERNEL(complex_product, double, 3, none) {
  for (long i = 0; i < n / 2; i++) {
    a[2 * i] = b[2 * i] * c[2 * i] - b[2 * i + 1] * c[2 * i + 1];
    a[2 * i + 1] = b[2 * i] * c[2 * i + 1] + b[2 * i + 1] * c[2 * i];
  }
  return 0;
}
KERNEL(transpose, double, 2, none) {
  long m = side(n);
  for (long j = 0; j < m; j++) for (long i = 0; i < m; i++) a[j * m + i] = b[i * m + j];
  return 0;
}
KERNEL(strided_sum_f, float, 1, none) {
  long step = five, count = n / step;
  float s = 0;
  for (long i = 0; i < count; i++) s += a[i * step];
  return s;
}

/* Indirect accesses */
KERNEL(gather, double, 2, random) { EACH(i) a[i] = 2 * b[index[i]]; return 0; }
KERNEL(gather_dot, double, 2, near) { double s = 0; EACH(i) s += a[i] * b[index[i]]; return s; }
KERNEL(gather_root_f, float, 2, random) { EACH(i) a[i] = sqrtf(b[index[i]]) + 1; return 0; }
KERNEL(scatter, double, 2, random) { EACH(i) a[index[i]] += 1e-3 * b[i]; return 0; }
KERNEL(sparse_rows, double, 2, near) {
  long length = twelve;
  double largest_row = 0;
  for (long row = 0; row + length <= n; row += length) {
    double s = 0;
    for (long k = row; k < row + length; k++) s += a[k] * b[index[k]];
    largest_row = s > largest_row ? s : largest_row;
  }
  return largest_row;
}
KERNEL(histogram, int, 1, none) {
  static int bins[256];
  EACH(i) bins[a[i] & 255]++;
  return bins[3];
}

/* Divisions, roots and calls */
KERNEL(quotient, double, 3, none) { EACH(i) a[i] = b[i] / c[i]; return 0; }
KERNEL(normalise, double, 2, none) { double norm = factor; EACH(i) a[i] = b[i] / norm; return 0; }
KERNEL(rational_f, float, 2, none) { EACH(i) a[i] = (1 + b[i]) / (2 + b[i] * b[i]); return 0; }
KERNEL(gravity_f, float, 3, none) {
  float s = 0;
  EACH(i) { float r = a[i] * a[i] + b[i] * b[i] + .01f; s += c[i] / (r * sqrtf(r)); }
  return s;
}
KERNEL(exponential, double, 2, none) { EACH(i) a[i] = exp(-b[i]); return 0; }
KERNEL(entropy, double, 1, none) { double s = 0; EACH(i) s -= a[i] * log(a[i]); return s; }

/* Branches */
KERNEL(threshold, double, 2, none) { EACH(i) if (b[i] > 1) a[i] = 2 * b[i]; return 0; }
KERNEL(two_ways, double, 3, none) {
  EACH(i) a[i] = b[i] > c[i] ? b[i] * b[i] - c[i] : 0.5 * c[i] + b[i];
  return 0;
}
KERNEL(masked_sum_f, float, 2, none) { float s = 0; EACH(i) if (a[i] < 0.8f) s += a[i] * b[i]; return s; }
KERNEL(seldom, double, 2, none) { EACH(i) a[i] = b[i] < 0.505 ? 3 - b[i] * b[i] : 1.5 * b[i]; return 0; }
KERNEL(search, double, 1, none) { EACH(i) if (a[i] < 0) return (double)i; return -1; }
KERNEL(compress, double, 2, none) { long k = 0; EACH(i) if (b[i] > 1.2) a[k++] = b[i]; return (double)k; }
KERNEL(clamp, double, 2, none) { EACH(i) a[i] = fmin(fmax(b[i], 0.7), 1.3); return 0; }

/* Recurrences */
KERNEL(prefix_sum, double, 2, none) { double s = 0; EACH(i) a[i] = s += b[i]; return 0; }
KERNEL(horner, double, 1, none) { double s = 0; EACH(i) s = s * 0.5 + a[i]; return s; }
UNRESTRICTED_KERNEL(lagged, double, 2, none) { for (long i = 1; i < n; i++) a[i] = .5 * a[i - 1] + b[i]; return 0; }
KERNEL(hash, int, 1, none) { uint32_t h = 1; EACH(i) h = (h ^ (uint32_t)a[i]) * 16777619u; return h; }

/* Integers */
KERNEL(mix_i, int, 3, none) { EACH(i) a[i] = (b[i] * 7 + (c[i] >> 2)) ^ b[i]; return 0; }
KERNEL(sum_l, long, 1, none) { long s = 0; EACH(i) s += a[i]; return (double)s; }
KERNEL(count_i, int, 1, none) { int s = 0; EACH(i) s += a[i] > 100; return s; }
KERNEL(add_bytes, uint8_t, 3, none) { EACH(i) a[i] = (uint8_t)(b[i] + c[i]); return 0; }
KERNEL(dot_s, short, 2, none) { unsigned s = 0; EACH(i) s += (unsigned)(a[i] * b[i]); return s; }
KERNEL(smallest_i, int, 1, none) { int m = 999; EACH(i) m = a[i] < m ? a[i] : m; return m; }
KERNEL(modulo_i, int, 2, none) { int m = (int)twenty; EACH(i) a[i] = b[i] % m; return 0; }

/* Short trips */
KERNEL(rows_of_three, double, 2, none) {
  long m = three;
  for (long j = 0; j + m <= n; j += m) for (long i = 0; i < m; i++) a[j + i] = b[j + i] * b[j] + 1;
  return 0;
}
KERNEL(row_sums, double, 1, none) {
  long m = six;
  for (long j = 0; j + m < n; j += m + 1) {
    double s = 0;
    for (long i = 1; i <= m; i++) s += a[j + i];
    a[j] = s;
  }
  return 0;
}
KERNEL(rows_of_twenty_f, float, 3, none) {
  long m = twenty;
  for (long j = 0; j + m < n; j += m + 1) for (long i = 0; i < m; i++) a[j + i] = b[j + i] * c[j + i] + 1;
  return 0;
}
