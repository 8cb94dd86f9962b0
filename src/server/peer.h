// Who is at the other end of a loopback connection.
#pragma once

#include <stdbool.h>

// Whether the socket that connected to this one is open, and was made by this process's user. False if that is unknown.
bool peer_is_own_user(int socket_fd);
