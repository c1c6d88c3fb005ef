// Handles every signal that can be caught, until its input ends. Prints a line for each: number and value.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void report(int signal, siginfo_t* info, void* context) {
  char line[32];
  write(1, line,
        snprintf(line, sizeof line, "%d %d\n", signal, info->si_code == SI_QUEUE ? info->si_int : 0));
}

int main(void) {
  struct sigaction action = {.sa_sigaction = report, .sa_flags = SA_SIGINFO | SA_RESTART};
  sigfillset(&action.sa_mask);
  for (int signal = 1; signal <= SIGRTMAX; ++signal) sigaction(signal, &action, 0);
  write(1, "0 0\n", 4);
  for (char letter; read(0, &letter, 1) > 0;) continue;
  return 3;
}
