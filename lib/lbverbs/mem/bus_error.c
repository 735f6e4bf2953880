/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

#include <rte_common.h>

#include "bus_error.h"
#include "copy.h"

struct attempt {
	uint64_t to, from;
	size_t length;
	sigjmp_buf escape;
};

/* Initial-exec, since a signal handler must not allocate them. */
static __thread struct {
	struct attempt *volatile attempt;
	bool unblocked;
} thread __attribute__((tls_model("initial-exec")));

static struct sigaction earlier; /* Written once, as the handler is installed. */

static void
on_bus_error(int number, siginfo_t *info, void *context)
{
	const bool is_fault = info->si_code > 0;
	const uintptr_t addr = (uintptr_t)info->si_addr;
	struct attempt *attempt = is_fault ? thread.attempt : NULL;

	if (attempt != NULL && addr - attempt->from < attempt->length)
		siglongjmp(attempt->escape, LBV_BUS_ERROR_IN_SOURCE);
	if (attempt != NULL && addr - attempt->to < attempt->length)
		siglongjmp(attempt->escape, LBV_BUS_ERROR_IN_TARGET);

	if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN) {
		if (is_fault || earlier.sa_handler == SIG_DFL) {
			signal(number, SIG_DFL);
			raise(number);
		}
	} else if ((earlier.sa_flags & SA_SIGINFO) != 0) {
		earlier.sa_sigaction(number, info, context);
	} else {
		earlier.sa_handler(number);
	}
}

static void
install(void)
{
	/* With SA_NODEFER the jump has no signal mask to restore. */
	const struct sigaction ours = {
		.sa_sigaction = on_bus_error,
		.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK | SA_RESTART,
	};

	sigaction(SIGBUS, &ours, &earlier);
}

bool
lbv_bus_errors_catch(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct sigaction present;

	pthread_once(&once, install);
	return sigaction(SIGBUS, NULL, &present) == 0 && present.sa_sigaction == on_bus_error;
}

/* A fault whose signal is blocked ends the process, and a program may block all in its threads. */
static __rte_cold void
unblock(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGBUS);
	pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
	thread.unblocked = true;
}

/* Out of line, the copy keeps no variable across the jump. */
static __rte_noinline void
copy(struct attempt *attempt, bool tail_last)
{
	thread.attempt = attempt;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	lbv_copy_mapped(attempt->to, attempt->from, attempt->length, tail_last);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	thread.attempt = NULL;
}

enum lbv_bus_error
lbv_copy_catching(uint64_t to, uint64_t from, size_t length, bool tail_last)
{
	struct attempt attempt;

	if (unlikely(!thread.unblocked))
		unblock();
	attempt.to = to;
	attempt.from = from;
	attempt.length = length;
	switch (sigsetjmp(attempt.escape, 0)) {
	case LBV_NO_BUS_ERROR:
		copy(&attempt, tail_last);
		return LBV_NO_BUS_ERROR;
	case LBV_BUS_ERROR_IN_SOURCE:
		thread.attempt = NULL;
		return LBV_BUS_ERROR_IN_SOURCE;
	default:
		thread.attempt = NULL;
		return LBV_BUS_ERROR_IN_TARGET;
	}
}
