#include "tally.h"

long count_distinct(const int *numbers, int count) {
    long distinct = 0;
    for (int i = 0; i < count; i++) {
        int first = 0;
        while (numbers[first] != numbers[i]) first++;
        distinct += first == i;
    }
    return distinct;
}
