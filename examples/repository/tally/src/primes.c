#include "tally.h"

long count_primes(const int *numbers, int count) {
    long primes = 0;
    for (int i = 0; i < count; i++) {
        int number = numbers[i], divisor = 2;
        while (divisor < number && number % divisor) divisor++;
        primes += divisor == number;
    }
    return primes;
}
