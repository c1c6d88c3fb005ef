// A loop whose bound is on the stack, amid data that a recording must not hold.
#include "burn.h"

#define TEXT 0x6d6173656e65706f
enum { TRIPS = 123457, ELEMENT = 0x0badcafe };
double data[TRIPS];

KEPT void keep(volatile void *memory) {}

KEPT void sweep(void) {
  volatile long bound = TRIPS, text = TEXT;
  volatile double real = 1234.5678;
  volatile int elements[64];
  for (int index = 0; index < 64; ++index) elements[index] = ELEMENT + index;
  keep(elements);
  CHECK(text != 0 && real != 0);
  FOR_SECONDS(0.3) for (long index = 0; index < bound; ++index) data[index] = data[index] * 0.5 + 1;
}

int main(void) { sweep(); }
