/* Tallies random numbers in three ways, and prints the results as a checksum. */
#include <stdio.h>
#include <stdlib.h>

#include "../src/tally.h"

enum { COUNT = 30000, LARGEST = 100000 };

int main(void) {
    static int numbers[COUNT];
    srand(getenv("SEED") ? atoi(getenv("SEED")) : 1);
    for (int i = 0; i < COUNT; i++) numbers[i] = rand() % LARGEST;
    printf("{\"checksum\": [%ld, %ld, %ld]}\n", count_primes(numbers, COUNT), count_distinct(numbers, COUNT),
           largest_rise(numbers, COUNT / 2));
    return 0;
}
