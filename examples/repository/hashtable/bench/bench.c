/* Fills a chained hash table with random words or numbered ids, and prints the mean probes per key. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../src/hash.h"

enum { KEYS = 2000, BUCKETS = 4096 };

static void make_key(char *key, int ids) {
    if (ids) {
        sprintf(key, "customer-%06d", rand() % 1000000);
        return;
    }
    for (int i = 0; i < 8; i++) key[i] = 'a' + rand() % 26;
    key[8] = '\0';
}

int main(int argc, char **argv) {
    static int chain[BUCKETS];
    long probes = 0;
    if (argc != 2 || !getenv("SEED")) return fputs("usage: SEED=N measure words|ids\n", stderr), 2;
    srand(atoi(getenv("SEED")));
    for (int i = 0; i < KEYS; i++) {
        char key[32];
        make_key(key, strcmp(argv[1], "ids") == 0);
        if (hash(key) != hash(key)) return fputs("the hash of a key must not change\n", stderr), 1;
        probes += ++chain[hash(key) % BUCKETS];
    }
    printf("{\"probes\": %.4f}\n", (double)probes / KEYS);
    return 0;
}
