/* Control flow that hides a loop's blocks, or makes up a loop. */
#include <stdlib.h>

void case0(void), case1(void), case2(void), case3(void), case4(void), case5(void), case6(void);
int is_valid(long);
__attribute__((cold)) void complain(long);

void dispatch(long n, const int *code) {
  for (long i = 0; i < n; i++) {
    switch (code[i]) {
      case 10: case0(); break;
      case 11: case1(); break;
      case 12: case2(); break;
      case 13: case3(); break;
      case 14: case4(); break;
      case 15: case5(); break;
      case 16: case6(); break;
    }
  }
}

void interpret(const unsigned char *code) {
  static const void *const handlers[] = {&&first, &&second, &&third, &&end};
  goto *handlers[*code++];
first:
  case0();
  goto *handlers[*code++];
second:
  case1();
  goto *handlers[*code++];
third:
  case2();
  goto *handlers[*code++];
end:;
}

void validate(long n) {
  for (long i = 0; i < n; i++)
    if (!is_valid(i)) complain(i);
}

#define MAYBE(bit) if (flags[i] >> (bit) & 1) case0();
#define MAYBE8(bit) MAYBE(bit) MAYBE(bit + 1) MAYBE(bit + 2) MAYBE(bit + 3) \
  MAYBE(bit + 4) MAYBE(bit + 5) MAYBE(bit + 6) MAYBE(bit + 7)

void branchy(long n, const volatile unsigned long *flags) {
  for (long i = 0; i < n; i++) {
    MAYBE8(0) MAYBE8(8) MAYBE8(16) MAYBE8(24) MAYBE8(32)
  }
}
