#ifndef TALLY_H
#define TALLY_H

long count_primes(const int *numbers, int count);
long count_distinct(const int *numbers, int count);
long largest_rise(const int *numbers, int count);

#endif
