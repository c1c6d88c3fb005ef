/* Prints which MPI functions it finds, as a library does that uses MPI only if the program has it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

extern int MPI_Init(int*, char***) __attribute__((weak));
extern int PMPI_Barrier(void*) __attribute__((weak));
extern int MPI_Isendrecv(void) __attribute__((weak));

int main(void) {
  printf("%d %d %d", MPI_Init != NULL, PMPI_Barrier != NULL, MPI_Isendrecv != NULL);
  printf(" %d %d\n", dlsym(RTLD_DEFAULT, "MPI_Init") != NULL, dlsym(RTLD_DEFAULT, "MPI_Isendrecv") != NULL);
  return 0;
}
