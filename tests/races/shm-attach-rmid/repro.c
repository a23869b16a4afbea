// SPDX-License-Identifier: GPL-2.0-or-later
// CVE-2013-7026. shmat() looks a segment up under RCU and locks it afterwards. If another
// process removes the segment in between, shmat() takes a reference to a NULL shm_file.
#include <err.h>
#include <errno.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void)
{
	int status, id = shmget(IPC_PRIVATE, 4096, IPC_CREAT | 0600);

	if (id < 0)
		err(2, "shmget");

	pid_t child = fork();

	if (child < 0)
		err(2, "fork");
	if (!child) {
		void *at = shmat(id, NULL, 0);

		if (at != (void *)-1)
			shmdt(at);
		else if (errno != EINVAL && errno != EIDRM)
			err(2, "shmat");
		_exit(0);
	}
	if (shmctl(id, IPC_RMID, NULL))
		err(2, "IPC_RMID");
	if (waitpid(child, &status, 0) != child)
		err(2, "waitpid");
	return status ? 2 : 0;
}
