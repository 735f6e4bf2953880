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
transfer_forever(struct client *client, struct ibv_qp *qp, struct piece local, struct piece remote)
{
	for (unsigned int i = 0;; i++) {
		post(qp, i % 2 == 0 ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ, local, remote);
		if (i >= IN_FLIGHT)
			client_next(client);
	}
}

static void
run_victim(struct meeting *meeting)
{
	struct ibv_mr *mr;
	struct ibv_qp *qp;
	struct client client;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (client_open(&client); enter(meeting, OPENING); client_open(&client))
		client_close(&client);
	while (enter(meeting, REGISTERING))
		buffer_free(client_buffer(&client, MESSAGE));
	while (enter(meeting, CONNECTING))
		pair_destroy(client_pair(&client, IBV_QPT_RC));

	mr = client_buffer(&client, MESSAGE);
	qp = client_create_qp(&client, IBV_QPT_RC);
	connect_qp(qp, meeting->peer_qp, client.timeout);
	meeting->victim_qp = qp->qp_num;
	meeting->victim_memory = piece_of(mr, 0, MESSAGE);
	if (enter(meeting, TRANSFERRING))
		transfer_forever(&client, qp, meeting->victim_memory, meeting->peer_memory);

	enter(meeting, CLOSING);
	REQUIRE(ibv_destroy_qp(qp) == 0);
	buffer_free(mr);
	client_close(&client);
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
expect_silence(struct client *client, struct ibv_qp *qp, struct piece local, struct piece remote)
{
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + UINT64_C(30000000000);
	enum ibv_wc_status status;

	while ((status = client_next(client).status) == IBV_WC_SUCCESS) {
		REQUIRE(clock_ns(CLOCK_MONOTONIC) < deadline);
		post(qp, IBV_WR_RDMA_WRITE, local, remote);
	}
	REQUIRE_STATUS(status, IBV_WC_RETRY_EXC_ERR);
	for (int i = 1; i < IN_FLIGHT; i++)
		REQUIRE_STATUS(client_next(client).status, IBV_WC_WR_FLUSH_ERR);
}

static void
kill_one(struct client *client, struct meeting *meeting, struct piece memory, enum phase phase)
{
	struct ibv_qp *qp = client_create_qp(client, IBV_QPT_RC);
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
		connect_qp(qp, meeting->victim_qp, client->timeout);
		for (int i = 0; i < IN_FLIGHT; i++)
			post(qp, random_below(2) == 0 ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ,
			     memory, meeting->victim_memory);
	}
	usleep(random_below(1 << random_below(12)));
	REQUIRE(kill(victim, SIGKILL) == 0 && waitpid(victim, &status, 0) == victim);
	REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
	if (connected)
		expect_silence(client, qp, memory, meeting->victim_memory);
	REQUIRE(ibv_destroy_qp(qp) == 0);
}

void
trial_kill_clients(char **args)
{
	struct meeting *meeting = (void *)map_anonymous(sizeof(*meeting), MAP_SHARED);
	uint64_t kills[PHASES] = {0};
	struct ibv_mr *mr;
	struct client client;

	client_open(&client);
	client.timeout = SHORT_TIMEOUT;
	mr = client_buffer(&client, MESSAGE);
	for (unsigned long i = 0; i < number(args[0]); i++) {
		enum phase phase = random_below(PHASES);

		kill_one(&client, meeting, piece_of(mr, 0, MESSAGE), phase);
		kills[phase]++;
		usleep(number(args[1]));
	}
	client.timeout = USUAL_TIMEOUT;
	client_prove(&client);
	buffer_free(mr);
	client_close(&client);
	for (int phase = 0; phase < PHASES; phase++)
		report(phase_names[phase], kills[phase]);
}
