// Sends itself datagrams over the loopback device, each of which is delivered by a softirq.
#include <netinet/in.h>
#include <unistd.h>

enum {
	MESSAGES = 200000
};

int main(void)
{
	struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	if (bind(fd, (void *)&address, size) || getsockname(fd, (void *)&address, &size) ||
	    connect(fd, (void *)&address, size))
		return 1;
	char byte = 0;
	for (int i = 0; i < MESSAGES; i++)
		if (write(fd, &byte, 1) != 1 || read(fd, &byte, 1) != 1)
			return 1;
	return 0;
}
