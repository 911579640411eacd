/* Preloaded, makes the machine seem to have slept for an hour once ./slept exists: the clock that counts sleep
 * jumps, and the one that does not stays. $DAYS_AHEAD sets the wall clock forward. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time) {
  int result = syscall(SYS_clock_gettime, clock, time);
  if ((clock == CLOCK_BOOTTIME || clock == CLOCK_REALTIME) && access("slept", F_OK) == 0) time->tv_sec += 3600;
  if (clock == CLOCK_REALTIME && getenv("DAYS_AHEAD")) time->tv_sec += atol(getenv("DAYS_AHEAD")) * 86400;
  return result;
}
