/* SPDX-License-Identifier: MIT */
/* server N: prints a port on loopback, and answers N connections, each in a child of its own. */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define ENTRIES (1U << 21)
#define STEPS (1U << 17)

static void answer(int connection, const unsigned *routes)
{
    char request[16] = "";
    unsigned *visited = malloc(STEPS * sizeof(*visited)), sum = 0;
    if (!visited || read(connection, request, sizeof(request) - 1) <= 0)
        abort();
    visited[0] = strtoul(request, NULL, 10) % ENTRIES;
    for (unsigned i = 1; i < STEPS; i++)
        visited[i] = routes[visited[i - 1]];
    for (unsigned i = 0; i < STEPS; i++)
        sum += visited[i] / 7;
    dprintf(connection, "%u\n", sum);
    free(visited);
}

int main(int argc, char **argv)
{
    unsigned *routes = malloc(ENTRIES * sizeof(*routes));
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (argc != 2 || !routes || bind(listener, (struct sockaddr *)&address, size) != 0 ||
        listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) != 0)
        abort();
    for (unsigned i = 0; i < ENTRIES; i++)
        routes[i] = (i * 1664525 + 1) % ENTRIES;
    dprintf(STDOUT_FILENO, "%d\n", ntohs(address.sin_port));
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
        int connection = accept(listener, NULL, NULL);
        if (fork() == 0) {
            answer(connection, routes);
            _exit(0);
        }
        close(connection);
    }
    for (int status; wait(&status) > 0;)
        printf("a child ended with %d\n", status);
    free(routes);
    return 0;
}
