// A library that leaves the file MARK as it loads, and then runs the statement
// FAULT.

#include <stdio.h>
#include <stdlib.h>

__attribute__((constructor)) static void start(void) {
  fopen(MARK, "w");
  fputs("Its last words.\n", stderr);
  FAULT;
}
