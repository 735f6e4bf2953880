/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>

#include "guarded_copy.h"

static const int fault_signals[] = {SIGSEGV, SIGBUS};
static struct sigaction program_actions[2];
static pthread_once_t installed = PTHREAD_ONCE_INIT;
/* Any thread; relaxed. */
static bool guarding;
/* Initial-exec, since a signal handler must not allocate it. */
static __thread sigjmp_buf *volatile escape __attribute__((tls_model("initial-exec")));

static void
on_fault(int number, siginfo_t *info, void *context)
{
	const struct sigaction *theirs = &program_actions[number == SIGBUS];
	struct sigaction present;

	if (escape != NULL && info->si_code > 0)
		siglongjmp(*escape, 1);
	__atomic_store_n(&guarding, false, __ATOMIC_RELAXED);
	sigaction(number, NULL, &present);
	if (present.sa_sigaction != on_fault && theirs->sa_handler != SIG_DFL &&
	    theirs->sa_handler != SIG_IGN) {
		/* A later handler passed the signal down its chain, which goes on. */
		if ((theirs->sa_flags & SA_SIGINFO) != 0)
			theirs->sa_sigaction(number, info, context);
		else
			theirs->sa_handler(number);
		return;
	}
	/* A fault comes again by itself on return. A signal that was sent does not. */
	sigaction(number, theirs, NULL);
	if (info->si_code <= 0)
		raise(number);
}

/*
 * A JVM lives on faults, and may check that its handler stays in place. Such a handler needs the
 * context, and lets the program go on. One that reports a crash has other flags.
 */
static bool
is_runtimes(int number)
{
	const unsigned int telling = SA_SIGINFO | SA_RESTART | SA_ONSTACK | SA_RESETHAND;
	struct sigaction theirs;

	return sigaction(number, NULL, &theirs) == 0 && theirs.sa_handler != SIG_DFL &&
	       (theirs.sa_flags & telling) == (SA_SIGINFO | SA_RESTART);
}

static void
install(void)
{
	/* With SA_NODEFER the jump has no signal mask to restore. */
	const struct sigaction ours = {.sa_sigaction = on_fault,
				       .sa_flags =
					       SA_SIGINFO | SA_NODEFER | SA_ONSTACK | SA_RESTART};

	if (is_runtimes(SIGSEGV) || is_runtimes(SIGBUS))
		return;
	__atomic_store_n(&guarding, true, __ATOMIC_RELAXED);
	for (size_t i = 0; i < sizeof(fault_signals) / sizeof(*fault_signals); i++)
		sigaction(fault_signals[i], &ours, &program_actions[i]);
}

enum lbv_guarded_result
lbv_guarded_copy(void *to, const void *from, size_t length)
{
	sigjmp_buf here;

	pthread_once(&installed, install);
	if (!__atomic_load_n(&guarding, __ATOMIC_RELAXED))
		return LBV_GUARDED_DECLINED;
	if (sigsetjmp(here, 0) != 0) {
		escape = NULL;
		return LBV_GUARDED_FAULTED;
	}
	escape = &here;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	memcpy(to, from, length);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	escape = NULL;
	return LBV_GUARDED_COPIED;
}
