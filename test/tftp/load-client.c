// The benchmark's TFTP clients, all in one process. A client in Node, or a process for each, costs more than the
// server under test. Linux only.
// Usage: load-client ADDRESS PORT FILE CLIENTS WINDOW. Prints the bytes received and the seconds taken.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <arpa/tftp.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/epoll.h>
#include <time.h>

enum { OPTION_ACK = 6, HEADER = 4, ASKED_BLOCK = 1468, MAX_EVENTS = 128, PATIENCE_SECONDS = 5 };

struct client {
  int socket, block_size, window, have, acknowledged;
};

static long bytes;
static int running;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static void ask(struct client *client, struct sockaddr_in *server, char *file, int window) {
  char packet[SEGSIZE];
  int length = sprintf(packet, "%c%c%.200s%coctet%cblksize%c%d%c", 0, RRQ, file, 0, 0, 0, ASKED_BLOCK, 0);
  if (window > 1) length += sprintf(packet + length, "windowsize%c%d%c", 0, window, 0);
  if (sendto(client->socket, packet, length, 0, (void *)server, sizeof *server) < 0) err(1, "sendto");
}

static void accept_options(struct client *client, char *name, char *end) {
  while (name < end) {
    char *value = name + strlen(name) + 1;
    if (!strcasecmp(name, "blksize")) client->block_size = atoi(value);
    if (!strcasecmp(name, "windowsize")) client->window = atoi(value);
    name = value + strlen(value) + 1;
  }
}

// Reads until an ACK is due, and sends it. False if the packets ran out first.
static int receive(struct client *client, int flags) {
  unsigned char packet[HEADER + ASKED_BLOCK];
  struct sockaddr_in from;
  socklen_t from_length = sizeof from;
  for (;;) {
    int length = recvfrom(client->socket, packet, sizeof packet, flags, (void *)&from, &from_length);
    if (length < HEADER) return 0;
    if (packet[1] == OPTION_ACK) {
      accept_options(client, (char *)packet + 2, (char *)packet + length);
      break;
    }
    if (packet[1] != DATA) errx(1, "the server said: %.*s", length - HEADER, packet + HEADER);
    if ((packet[2] << 8 | packet[3]) != ((client->have + 1) & 0xffff)) break;
    client->have++;
    bytes += length - HEADER;
    if (length - HEADER < client->block_size) {
      running--;
      break;
    }
    if (client->have - client->acknowledged == client->window) break;
  }
  client->acknowledged = client->have;
  unsigned char ack[] = {0, ACK, client->have >> 8, client->have};
  sendto(client->socket, ack, sizeof ack, 0, (void *)&from, from_length);
  return 1;
}

int main(int count, char **words) {
  if (count != 6) errx(2, "usage: load-client ADDRESS PORT FILE CLIENTS WINDOW");
  struct sockaddr_in server = {AF_INET, htons(atoi(words[2])), {inet_addr(words[1])}, {0}};
  struct timeval patience = {PATIENCE_SECONDS, 0};
  int total = running = atoi(words[4]);
  struct client *clients = calloc(total, sizeof *clients);
  int poller = epoll_create1(0);
  double started = now();
  for (struct client *client = clients; client < clients + total; client++) {
    *client = (struct client){.socket = socket(AF_INET, SOCK_DGRAM, 0), .block_size = SEGSIZE, .window = 1};
    struct epoll_event event = {EPOLLIN, {.ptr = client}};
    // A lone client waits in recvfrom, which saves a system call for each packet.
    if (total > 1) epoll_ctl(poller, EPOLL_CTL_ADD, client->socket, &event);
    else setsockopt(client->socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    ask(client, &server, words[3], atoi(words[5]));
  }
  while (running) {
    struct epoll_event events[MAX_EVENTS];
    int ready = total > 1 ? epoll_wait(poller, events, MAX_EVENTS, PATIENCE_SECONDS * 1000) : receive(clients, 0);
    if (ready < 1) errx(1, "%d clients heard nothing for %d seconds", running, PATIENCE_SECONDS);
    for (int index = 0; total > 1 && index < ready; index++) receive(events[index].data.ptr, MSG_DONTWAIT);
  }
  printf("%ld %f\n", bytes, now() - started);
}
