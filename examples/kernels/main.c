/* Calls sieve.plan, once `profseal plan emit` has made sieve.o and sieve.h. */
#include <inttypes.h>
#include <stdio.h>

#include "sieve.h"

int main(void) {
    uint8_t marks[100] = {0};
    int64_t primes;
    uint64_t status = plan_primes(marks, sizeof marks, &primes);
    if (status != 0) {
        fprintf(stderr, "a trap of kind %" PRIu64 " at site %" PRIu64 "\n", status & 0xff, status >> 8);
        return 1;
    }
    printf("%" PRId64 " primes are below %zu\n", primes, sizeof marks);
    return 0;
}
