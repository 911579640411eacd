/* When this library is preloaded, the machine seems to have slept for an hour once ./slept exists:
 * the clock that counts sleep jumps, and the one that does not stays. $DAYS_AHEAD and
 * $HOURS_AHEAD set the wall clock forward. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { HOUR = 3600, DAY = 24 * HOUR };

int clock_gettime(clockid_t clock, struct timespec *time) {
  int result = syscall(SYS_clock_gettime, clock, time);

  int counts_sleep = clock == CLOCK_BOOTTIME || clock == CLOCK_REALTIME;
  if (counts_sleep && access("slept", F_OK) == 0) time->tv_sec += HOUR;

  if (clock == CLOCK_REALTIME) {
    const char *days_ahead = getenv("DAYS_AHEAD");
    if (days_ahead) time->tv_sec += atol(days_ahead) * DAY;
    const char *hours_ahead = getenv("HOURS_AHEAD");
    if (hours_ahead) time->tv_sec += atol(hours_ahead) * HOUR;
  }
  return result;
}
