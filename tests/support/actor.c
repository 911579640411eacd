/* Misbehaves as its first argument says. Every process of it holds a lock on ./alive, creates ./ready once it is in
 * position, and ends by itself after a minute (or $ACTOR_SECONDS) in case nothing kills it. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>
#ifdef __linux__
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#endif

static time_t last_second;

static void ready(void) { close(open("ready", O_WRONLY | O_CREAT, 0666)); }

static void hang(void) {
  while (time(NULL) < last_second) sleep(1);
  _exit(99);
}

static void ready_and_hang(void) {
  ready();
  hang();
}

static void await_ready(void) {
  while (access("ready", F_OK) != 0 && time(NULL) < last_second) usleep(1000);
}

/* Makes the kernel refuse subreapers, as macOS and some sandboxes do. */
static void refuse_subreapers(void) {
#ifdef __linux__
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prctl, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PR_SET_CHILD_SUBREAPER, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) abort();
#endif
}

#define IS(name) (strcmp(argv[1], name) == 0)

int main(int argc, char **argv) {
  if (argc > 2) { /* Sets the scene for the command that follows. */
    sigset_t all;
    sigfillset(&all);
    if (IS("without-subreaper")) refuse_subreapers();
    if (IS("with-sigchld-ignored")) signal(SIGCHLD, SIG_IGN);
    if (IS("with-signals-blocked")) sigprocmask(SIG_BLOCK, &all, NULL);
    if (IS("with-stray-stdout")) dup2(1, 9);
    execvp(argv[2], argv + 2);
    return 127;
  }
  last_second = time(NULL) + (getenv("ACTOR_SECONDS") ? atoi(getenv("ACTOR_SECONDS")) : 60);
  flock(open("alive", O_RDONLY | O_CREAT, 0666), LOCK_SH);

  if (IS("hangs")) ready_and_hang();
  if (IS("ignores-term")) {
    signal(SIGTERM, SIG_IGN);
    ready_and_hang();
  }
  if (IS("stops-itself")) {
    ready();
    raise(SIGSTOP);
    hang();
  }
  if (IS("blocks-in-recv")) {
    int pair[2];
    char byte;
    sigset_t all;
    struct timeval limit = {last_second - time(NULL), 0};
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
    setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    ready();
    recv(pair[0], &byte, 1, 0);
    hang();
  }
  if (IS("closes-output")) {
    close(1);
    close(2);
    ready_and_hang();
  }
  if (IS("floods") || IS("writes-a-gigabyte")) {
    static char block[1 << 16];
    memset(block, 'x', sizeof block);
    ready();
    for (int count = 0; count < 1 << 14; count++) {
      if (write(1, block, sizeof block) < 0) return 98;
      if (IS("floods")) usleep(500);
    }
    close(open("written", O_WRONLY | O_CREAT, 0666));
    hang();
  }
  if (IS("starts-200")) {
    for (int count = 0; count < 200; count++)
      if (fork() == 0) hang();
    ready_and_hang();
  }
  if (IS("grandchild-ignores-term") || IS("grandchild-calls-setsid") || IS("leaves-a-child") || IS("leaves-a-daemon")) {
    if (fork() == 0) {
      if (IS("grandchild-ignores-term")) signal(SIGTERM, SIG_IGN);
      if (IS("grandchild-calls-setsid") || IS("leaves-a-daemon")) setsid();
      if (IS("leaves-a-daemon")) {
        if (fork() != 0) _exit(0);
        close(0), close(1), close(2);
      }
      ready_and_hang();
    }
    await_ready();
    if (IS("leaves-a-child") || IS("leaves-a-daemon")) return 0;
    hang();
  }
  if (IS("escapes-at-once")) {
    if (fork() != 0) _exit(0);
    setsid();
    hang();
  }
  if (IS("forks-in-a-chain") || IS("forks-into-new-sessions")) {
    ready();
    if (fork() != 0) return 0;
    signal(SIGTERM, SIG_IGN);
    while (time(NULL) < last_second && fork() == 0)
      if (IS("forks-into-new-sessions")) setsid();
    _exit(0);
  }
  if (IS("kills-its-parent") || IS("stops-its-parent") || IS("keeps-stopping-its-parent")) {
    pid_t parent = getppid();
    if (fork() == 0) ready_and_hang();
    await_ready();
    signal(SIGTERM, SIG_IGN);
    do kill(parent, IS("kills-its-parent") ? SIGKILL : SIGSTOP);
    while (IS("keeps-stopping-its-parent") && getppid() == parent && time(NULL) < last_second);
    hang();
  }
  fprintf(stderr, "no such act: %s\n", argv[1]);
  return 97;
}
