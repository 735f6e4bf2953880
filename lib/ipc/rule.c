/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The lbverbs authors
 */

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "random.h"
#include "rule.h"

bool
lbv_rule_count(const struct lbv_rule *rule, const char *device, uint32_t qp_num, uint64_t *seen)
{
	uint64_t state = rule->seed;

	if ((rule->qp_num != 0 && rule->qp_num != qp_num) ||
	    (rule->device[0] != '\0' &&
	     (device == NULL || strncmp(rule->device, device, sizeof(rule->device)) != 0)))
		return false;
	++*seen;
	if (rule->nth != 0)
		return *seen == rule->nth;
	if (rule->every != 0)
		return *seen % rule->every == 0;
	/* A draw follows from the seed and the count alone. */
	state = next_random(&state) + *seen;
	return happens(&state, rule->probability);
}

static int
call(const char *path, const struct lbv_testing_request *question, struct lbv_reply *reply,
     struct lbv_message_fds *received)
{
	struct lbv_request request = LBV_REQUEST(LBV_REQ_TESTING, LBV_NO_HANDLE);
	int ret, socket = lbv_connect(path);

	if (socket < 0)
		return socket;
	request.testing = *question;
	ret = lbv_call(socket, &request, NULL, reply, received);
	close(socket);
	return ret;
}

int
lbv_testing_call(const char *path, const struct lbv_testing_request *question,
		 struct lbv_testing_reply *answer)
{
	struct lbv_reply reply;
	int ret = call(path, question, &reply, NULL);

	if (answer != NULL)
		*answer = ret == 0 ? reply.testing : (struct lbv_testing_reply){0};
	return ret;
}

const struct lbv_rule_board *
lbv_rule_board_map(const char *path, const struct lbv_rule_board *known, ino_t *inode)
{
	const struct lbv_testing_request question = {.action = LBV_TESTING_BOARD};
	const struct lbv_rule_board *board = known;
	struct lbv_message_fds file;
	struct lbv_reply reply;
	struct stat status;

	if (call(path, &question, &reply, &file) < 0)
		return NULL;
	if (file.count != 1 || fstat(file.fd[0], &status) < 0)
		board = MAP_FAILED;
	else if (known == NULL || status.st_ino != *inode)
		board = mmap(NULL, sizeof(*board), PROT_READ, MAP_SHARED, file.fd[0], 0);
	lbv_message_fds_close(&file);
	if (board == MAP_FAILED)
		return NULL;
	*inode = status.st_ino;
	return board;
}
