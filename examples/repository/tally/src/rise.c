#include "tally.h"

/* The most by which a number exceeds an earlier one. */
long largest_rise(const int *numbers, int count) {
    long largest = 0;
    for (int late = 0; late < count; late++)
        for (int early = 0; early < late; early++)
            if (numbers[late] - numbers[early] > largest) largest = numbers[late] - numbers[early];
    return largest;
}
