/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

/* Clients that get SIGKILL at a random moment, as their peer sees them. */

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "trials.h"

#define MESSAGE (256 * KIB)
#define IN_FLIGHT 4
/* Eight tries of a millisecond each. */
#define SHORT_TIMEOUT 8

enum phase {
	OPENING,
	REGISTERING,
	CONNECTING,
	TRANSFERRING,
	CLOSING,
	PHASES
};

static const char *const phase_names[PHASES] = {"opening", "registering", "connecting",
						"transferring", "closing"};

/* In memory that the peer shares with its victim. */
struct meeting {
	enum phase last_phase; /* The victim repeats this phase until it is killed. */
	uint32_t peer_qp;
	struct piece peer_memory;
	/* The victim writes these, the phase last and with release order. */
	uint32_t victim_qp;
	struct piece victim_memory;
	enum phase phase;
};

static bool
enter(struct meeting *meeting, enum phase phase)
{
	__atomic_store_n(&meeting->phase, phase, __ATOMIC_RELEASE);
	return phase == meeting->last_phase;
}

static void
transfer_forever(struct rig *rig, struct ibv_qp *qp, struct piece local, struct piece remote)
{
	for (unsigned int i = 0;; i++) {
		post(qp, i % 2 == 0 ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ, local, remote);
		if (i >= IN_FLIGHT)
			rig_next(rig);
	}
}

static void
run_victim(struct meeting *meeting)
{
	struct ibv_mr *mr;
	struct ibv_qp *qp;
	struct rig rig;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (rig_open(&rig); enter(meeting, OPENING); rig_open(&rig))
		rig_close(&rig);
	while (enter(meeting, REGISTERING))
		buffer_free(rig_buffer(&rig, MESSAGE));
	while (enter(meeting, CONNECTING))
		pair_destroy(rig_pair(&rig, IBV_QPT_RC));

	mr = rig_buffer(&rig, MESSAGE);
	qp = rig_create_qp(&rig, IBV_QPT_RC);
	rig_connect(&rig, qp, meeting->peer_qp);
	meeting->victim_qp = qp->qp_num;
	meeting->victim_memory = piece_of(mr, 0, MESSAGE);
	if (enter(meeting, TRANSFERRING))
		transfer_forever(&rig, qp, meeting->victim_memory, meeting->peer_memory);

	enter(meeting, CLOSING);
	REQUIRE(ibv_destroy_qp(qp) == 0);
	buffer_free(mr);
	rig_close(&rig);
	pause();
}

static void
await_phase(const struct meeting *meeting, pid_t victim)
{
	while (__atomic_load_n(&meeting->phase, __ATOMIC_ACQUIRE) != meeting->last_phase) {
		REQUIRE(waitpid(victim, NULL, WNOHANG) == 0);
		usleep(100);
	}
}

/* On a NIC, requests to a dead process succeed for a moment, then run out of retries. */
static void
expect_silence(struct rig *rig, struct ibv_qp *qp, struct piece local, struct piece remote)
{
	uint64_t deadline = now_ns() + UINT64_C(30000000000);
	enum ibv_wc_status status;

	while ((status = rig_next(rig).status) == IBV_WC_SUCCESS) {
		REQUIRE(now_ns() < deadline);
		post(qp, IBV_WR_RDMA_WRITE, local, remote);
	}
	REQUIRE_STATUS(status, IBV_WC_RETRY_EXC_ERR);
	for (int i = 1; i < IN_FLIGHT; i++)
		REQUIRE_STATUS(rig_next(rig).status, IBV_WC_WR_FLUSH_ERR);
}

static void
kill_one(struct rig *rig, struct meeting *meeting, struct piece memory, enum phase phase)
{
	struct ibv_qp *qp = rig_create_qp(rig, IBV_QPT_RC);
	bool connected = phase >= TRANSFERRING;
	pid_t victim;
	int status;

	*meeting = (struct meeting){phase, qp->qp_num, memory, .phase = PHASES};
	victim = fork();
	REQUIRE(victim >= 0);
	if (victim == 0)
		run_victim(meeting);
	await_phase(meeting, victim);
	if (connected) {
		rig_connect(rig, qp, meeting->victim_qp);
		for (int i = 0; i < IN_FLIGHT; i++)
			post(qp, random_below(2) == 0 ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ,
			     memory, meeting->victim_memory);
	}
	usleep(random_below(1 << random_below(12)));
	REQUIRE(kill(victim, SIGKILL) == 0 && waitpid(victim, &status, 0) == victim);
	REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
	if (connected)
		expect_silence(rig, qp, memory, meeting->victim_memory);
	REQUIRE(ibv_destroy_qp(qp) == 0);
}

void
trial_kill_clients(char **args)
{
	struct meeting *meeting = (void *)map_anonymous(sizeof(*meeting), MAP_SHARED);
	uint64_t kills[PHASES] = {0};
	struct ibv_mr *mr;
	struct rig rig;

	rig_open(&rig);
	rig.timeout = SHORT_TIMEOUT;
	mr = rig_buffer(&rig, MESSAGE);
	for (unsigned long i = 0; i < number(args[0]); i++) {
		enum phase phase = random_below(PHASES);

		kill_one(&rig, meeting, piece_of(mr, 0, MESSAGE), phase);
		kills[phase]++;
		usleep(number(args[1]));
	}
	rig.timeout = USUAL_TIMEOUT;
	rig_prove(&rig);
	buffer_free(mr);
	rig_close(&rig);
	for (int phase = 0; phase < PHASES; phase++)
		report(phase_names[phase], kills[phase]);
}
