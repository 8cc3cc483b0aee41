#include "hash.h"

unsigned hash(const char *key) {
    unsigned sum = 0;
    while (*key) sum += (unsigned char)*key++;
    return sum;
}
