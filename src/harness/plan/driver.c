/* Times a plan's code beside its baseline. Nothing is counted or observed in either. */
#define _GNU_SOURCE
#include <inttypes.h>
#include <math.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct array {
    int word; /* -1 ends the list */
    size_t bytes;
    bool has_floats, changes;
    char *live, *before, *after;
};

/* It defines words, arrays, EXPECTED, RETURNS_FLOAT, the numbers of pairs and calls, and the two sides. */
#include "workload.h"

static void fail(const char *side, const char *problem) {
    fprintf(stderr, "%s %s\n", side, problem);
    exit(1);
}

static char *load(FILE *file, size_t bytes) {
    char *contents = aligned_alloc(64, bytes / 64 * 64 + 64);
    if (!file || !contents || fread(contents, 1, bytes, file) != bytes) fail("the driver", "could not read its arrays");
    return contents;
}

static bool same_floats(const void *ours, const void *theirs, size_t bytes) {
    for (size_t at = 0; at < bytes; at += 8) {
        double a, b;
        memcpy(&a, (const char *)ours + at, 8);
        memcpy(&b, (const char *)theirs + at, 8);
        if (memcmp(&a, &b, 8) != 0 && !(isnan(a) && isnan(b))) return false;
    }
    return true;
}

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static uint64_t time_one_call(bool is_plan, bool checks_arrays) {
    const char *side = is_plan ? "the plan's code" : "the baseline";
    for (struct array *array = arrays; array->word >= 0; array++)
        if (array->changes) memcpy(array->live, array->before, array->bytes);
    uint64_t expected = EXPECTED, result = !expected, start = now();
    uint64_t status = is_plan ? PLAN(words, &result) : baseline(words, &result);
    uint64_t elapsed = now() - start;
    if (status != 0) fail(side, "trapped");
    if (RETURNS_FLOAT ? !same_floats(&result, &expected, 8) : result != expected) fail(side, "gave another result than the evaluator");
    for (struct array *array = arrays; checks_arrays && array->word >= 0; array++) {
        bool same = array->has_floats ? same_floats(array->live, array->after, array->bytes)
                                      : memcmp(array->live, array->after, array->bytes) == 0;
        if (!same) fail(side, "left an array otherwise than the evaluator");
    }
    return elapsed;
}

int main(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof one, &one) != 0) fail("the driver", "could not pin itself to one CPU");
    FILE *file = fopen("arrays", "rb");
    for (struct array *array = arrays; array->word >= 0; array++) {
        array->live = load(file, array->bytes);
        array->before = load(file, array->bytes);
        array->after = load(file, array->bytes);
        words[array->word] = (uintptr_t)array->live;
    }
    for (int pair = -WARM_UP_PAIRS; pair < PAIRS; pair++) {
        uint64_t fastest[2] = {UINT64_MAX, UINT64_MAX};
        for (int call = 0; call < 2 * CALLS; call++) {
            bool is_plan = (pair + call) % 2 == 0;
            uint64_t elapsed = time_one_call(is_plan, pair < 0);
            if (elapsed < fastest[is_plan]) fastest[is_plan] = elapsed;
        }
        if (pair >= 0) printf("%" PRIu64 " %" PRIu64 "\n", fastest[true], fastest[false]);
    }
}
