/* One loop a function. The tests find a loop's lines by the tags in the comments. */
#include <math.h>

void triad(long n, double *restrict a, const double *restrict b, const double *restrict c) {
  for (long i = 0; i < n; i++) /* triad */
    a[i] = b[i] + 3.0 * c[i];  /* triad */
}

void scale_floats(long n, float *restrict a, const float *restrict b) {
  for (long i = 0; i < n; i++) a[i] = 3.0f * b[i];
}

void magnitude(long n, double *restrict a, const double *restrict b) {
  for (long i = 0; i < n; i++) a[i] = -fabs(b[i] + 1);
}

void every_fourth(long n, double *restrict a, const double *restrict b) {
  for (long i = 0; i < n; i++) a[i] = 2 * b[4 * i];
}

void column(long n, long stride, double *restrict a, const double *restrict b) {
  for (long i = 0; i < n; i++) a[i] = 2 * b[i * stride];
}

void lookup(long n, double *restrict a, const double *restrict b, const int *restrict index) {
  for (long i = 0; i < n; i++) a[i] = 2 * b[index[i]];
}

struct node {
  struct node *next;
};

long length(const struct node *list) {
  long count = 0;
  for (; list; list = list->next) count++;
  return count;
}

void roots(long n, double *restrict a, const double *restrict b) {
  for (long i = 0; i < n; i++) a[i] = sqrt(b[i]);
}

void sines(long n, double *restrict a, const double *restrict b) {
  for (long i = 0; i < n; i++) a[i] = sin(b[i]);
}

void sweep(long n, double *restrict a, const double *restrict b) {
  for (long k = 0; k < n; k++)                                       /* outermost */
    for (long j = 0; j < n; j++)                                     /* outermost inbetween */
      for (long i = 0; i < n; i++)                                   /* outermost inbetween innermost */
        a[(k * n + j) * n + i] = b[(k * n + j) * n + i] * (double)k; /* outermost inbetween innermost */
}
