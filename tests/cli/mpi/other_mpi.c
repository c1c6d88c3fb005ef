/* With LIBRARY, an MPI of no known kind, whose handles are small numbers. Without, a program that uses it. */
#include <stdio.h>
#include <time.h>

int MPI_Init(int* argc, char*** argv);
int MPI_Sendrecv(const int* sent, int a, int b, int c, int d, int* received, int e, int f, int g, int h, int i, long* status);

#ifdef LIBRARY
int MPI_Init(int* argc, char*** argv) {
  volatile long turns = 0;
  for (const clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 10;)
    for (int turn = 0; turn < 100000; ++turn) ++turns;
  return argc || argv;
}

int MPI_Sendrecv(const int* sent, int a, int b, int c, int d, int* received, int e, int f, int g, int h, int i, long* status) {
  *received = *sent + a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i;
  return status ? 1 : 77;
}
#else
int main(void) {
  int sent = 1000, received = 0;
  MPI_Init(NULL, NULL);
  const int result = MPI_Sendrecv(&sent, 1, 2, 3, 4, &received, 5, 6, 7, 8, 9, NULL);
  printf("%d %d\n", result, received);
  return 0;
}
#endif
