/* This program misbehaves as its argument says, and ACTS lists the ways. Every process of it holds a
 * lock on ./alive, creates ./ready once it is in position, and ends by itself after a minute (or
 * $ACTOR_SECONDS) in case nothing kills it.
 *
 * With more arguments, it instead changes what a command inherits, as WRAPPERS lists, and then
 * becomes that command. */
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

enum { UNKNOWN_NAME = 97, CANNOT_WRITE = 98, NEVER_KILLED = 99, CANNOT_EXEC = 127 };

static time_t last_second;

static int has_time(void) { return time(NULL) < last_second; }

static void touch(const char *path) { close(open(path, O_WRONLY | O_CREAT, 0666)); }

static void ready(void) { touch("ready"); }

static void await_ready(void) {
  while (access("ready", F_OK) != 0 && has_time()) usleep(1000);
}

static void hang(void) {
  while (has_time()) sleep(1);
  _exit(NEVER_KILLED);
}

static void ignore_term(void) { signal(SIGTERM, SIG_IGN); }

static void block_signals(void) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, NULL);
}

/* The caller goes on as its own child, which is then an orphan. */
static void leave_parent(void) {
  if (fork() != 0) _exit(0);
}

/* The child never returns, and the parent does once the child is in position. */
static void start_child(void (*act)(void)) {
  if (fork() == 0) act();
  await_ready();
}

/* These acts are of one process. */

static void hangs(void) {
  ready();
  hang();
}

static void ignores_term(void) {
  ignore_term();
  hangs();
}

static void stops_itself(void) {
  ready();
  raise(SIGSTOP);
  hang();
}

static void blocks_in_recv(void) {
  int pair[2];
  char byte;
  struct timeval limit = {.tv_sec = last_second - time(NULL)};
  block_signals();
  socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
  setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  ready();
  recv(pair[0], &byte, 1, 0);
  hang();
}

static void closes_output(void) {
  close(STDOUT_FILENO);
  close(STDERR_FILENO);
  hangs();
}

static void write_a_gigabyte(useconds_t pause_between_blocks) {
  static char block[1 << 16];
  memset(block, 'x', sizeof block);
  ready();
  for (int count = 0; count < 1 << 14; count++) {
    if (write(STDOUT_FILENO, block, sizeof block) < 0) _exit(CANNOT_WRITE);
    if (pause_between_blocks > 0) usleep(pause_between_blocks);
  }
  touch("written");
  hang();
}

static void floods(void) { write_a_gigabyte(500); }

static void writes_a_gigabyte(void) { write_a_gigabyte(0); }

/* These acts start other processes. */

static void calls_setsid(void) {
  setsid();
  hangs();
}

static void becomes_a_daemon(void) {
  setsid();
  leave_parent();
  close(STDIN_FILENO);
  closes_output();
}

static void starts_200(void) {
  for (int count = 0; count < 200; count++) {
    if (fork() == 0) hang();
  }
  hangs();
}

static void grandchild_ignores_term(void) {
  start_child(ignores_term);
  hang();
}

static void grandchild_calls_setsid(void) {
  start_child(calls_setsid);
  hang();
}

static void leaves_a_child(void) { start_child(hangs); }

static void leaves_a_daemon(void) { start_child(becomes_a_daemon); }

static void escapes_at_once(void) {
  leave_parent();
  setsid();
  hang();
}

static void start_a_chain(void) {
  ready();
  leave_parent();
  ignore_term();
}

static void forks_in_a_chain(void) {
  start_a_chain();
  while (has_time()) leave_parent();
}

static void forks_into_new_sessions(void) {
  start_a_chain();
  while (has_time()) {
    leave_parent();
    setsid();
  }
}

/* These acts turn on the process that watches them. */

/* Leaves a child for the clean-up to find, sends the signal, and gives the parent's pid. */
static pid_t signal_parent(int number) {
  pid_t parent = getppid();
  start_child(hangs);
  ignore_term();
  kill(parent, number);
  return parent;
}

static void kills_its_parent(void) {
  signal_parent(SIGKILL);
  hang();
}

static void stops_its_parent(void) {
  signal_parent(SIGSTOP);
  hang();
}

static void keeps_stopping_its_parent(void) {
  pid_t parent = signal_parent(SIGSTOP);
  while (getppid() == parent && has_time()) kill(parent, SIGSTOP);
  hang();
}

/* These are the wrappers. */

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
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) abort();
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) abort();
#endif
}

static void ignore_sigchld(void) { signal(SIGCHLD, SIG_IGN); }

static void add_a_stray_stdout(void) { dup2(STDOUT_FILENO, 9); }

struct behaviour {
  const char *name;
  void (*perform)(void);
};

static const struct behaviour ACTS[] = {
    {"hangs", hangs},
    {"ignores-term", ignores_term},
    {"stops-itself", stops_itself},
    {"blocks-in-recv", blocks_in_recv},
    {"closes-output", closes_output},
    {"floods", floods},
    {"writes-a-gigabyte", writes_a_gigabyte},
    {"starts-200", starts_200},
    {"grandchild-ignores-term", grandchild_ignores_term},
    {"grandchild-calls-setsid", grandchild_calls_setsid},
    {"leaves-a-child", leaves_a_child},
    {"leaves-a-daemon", leaves_a_daemon},
    {"escapes-at-once", escapes_at_once},
    {"forks-in-a-chain", forks_in_a_chain},
    {"forks-into-new-sessions", forks_into_new_sessions},
    {"kills-its-parent", kills_its_parent},
    {"stops-its-parent", stops_its_parent},
    {"keeps-stopping-its-parent", keeps_stopping_its_parent},
    {NULL, NULL},
};

static const struct behaviour WRAPPERS[] = {
    {"without-subreaper", refuse_subreapers},
    {"with-sigchld-ignored", ignore_sigchld},
    {"with-signals-blocked", block_signals},
    {"with-stray-stdout", add_a_stray_stdout},
    {NULL, NULL},
};

static void perform(const struct behaviour *table, const char *name) {
  for (const struct behaviour *row = table; row->name != NULL; row++) {
    if (strcmp(row->name, name) == 0) {
      row->perform();
      return;
    }
  }
  fprintf(stderr, "no such act: %s\n", name);
  exit(UNKNOWN_NAME);
}

int main(int argc, char **argv) {
  if (argc > 2) {
    perform(WRAPPERS, argv[1]);
    execvp(argv[2], argv + 2);
    return CANNOT_EXEC;
  }
  const char *seconds = getenv("ACTOR_SECONDS");
  last_second = time(NULL) + (seconds ? atoi(seconds) : 60);
  flock(open("alive", O_RDONLY | O_CREAT, 0666), LOCK_SH);
  perform(ACTS, argv[1]);
  return 0;
}
